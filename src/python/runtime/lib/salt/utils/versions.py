import functools
import re
from typing import Any, List, Tuple


@functools.total_ordering
class Version:
    """Runs of digits count as numbers, and come after runs of letters."""

    def __init__(self, text: Any) -> None:
        self.vstring = str(text)
        self.version = [int(part) if part.isdigit() else part for part in re.findall(r"\d+|[a-zA-Z]+", self.vstring)]

    def _key(self) -> List[Tuple[bool, Any]]:
        return [(isinstance(part, int), part) for part in self.version]

    def __eq__(self, other: Any) -> bool:
        return self._key() == Version(other)._key()

    def __lt__(self, other: Any) -> bool:
        return self._key() < Version(other)._key()

    def __str__(self) -> str:
        return self.vstring


LooseVersion = StrictVersion = Version


def version_cmp(pkg1: Any, pkg2: Any) -> int:
    return int(Version(pkg2) < pkg1) - int(Version(pkg1) < pkg2)


def compare(ver1: Any = "", oper: str = "==", ver2: Any = "") -> bool:
    outcomes = {"<": (-1,), "<=": (-1, 0), "==": (0,), "!=": (-1, 1), ">=": (0, 1), ">": (1,)}
    return version_cmp(ver1, ver2) in outcomes[oper]
