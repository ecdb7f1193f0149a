import functools
import re
from typing import Any, List, Tuple


@functools.total_ordering
class LooseVersion:
    """Runs of digits count as numbers, and come before runs of letters."""

    def __init__(self, text: Any) -> None:
        self.vstring = str(text)
        self.version = [int(part) if part.isdigit() else part for part in re.findall(r"\d+|[a-zA-Z]+", self.vstring)]

    def _key(self) -> List[Tuple[Any, Any]]:
        return [(isinstance(part, str), part) for part in self.version]

    def __eq__(self, other: Any) -> bool:
        return self._key() == type(self)(other)._key()

    def __lt__(self, other: Any) -> bool:
        return self._key() < type(self)(other)._key()

    def __str__(self) -> str:
        return self.vstring


class Version(LooseVersion):
    """As in PEP 440, zeros at the end do not count, and 1.0rc1 comes before 1.0, and that before 1.0.post1."""

    STAGES = {"dev": 0, "a": 1, "alpha": 1, "b": 2, "beta": 2, "c": 3, "rc": 3, "": 4}

    def _key(self) -> List[Tuple[Any, Any]]:
        parts = re.fullmatch(r"v?([\d.]*\d)[._-]?([a-z]*)[._-]?(\d*).*", self.vstring.strip().lower())
        if parts is None:
            raise ValueError("Invalid version: '{}'".format(self.vstring))
        release = [int(number) for number in re.sub(r"(\.0+)+$", "", parts[1]).split(".")]
        return [(release, self.STAGES.get(parts[2], len(self.STAGES))), (int(parts[3] or 0), 0)]


StrictVersion = Version


def version_cmp(pkg1: Any, pkg2: Any) -> int:
    return int(LooseVersion(pkg2) < pkg1) - int(LooseVersion(pkg1) < pkg2)


def compare(ver1: Any = "", oper: str = "==", ver2: Any = "") -> bool:
    outcomes = {"<": (-1,), "<=": (-1, 0), "==": (0,), "!=": (-1, 1), ">=": (0, 1), ">": (1,)}
    return version_cmp(ver1, ver2) in outcomes[oper]


def warn_until(*_args: Any, **_options: Any) -> None:
    """Such warnings are about the releases of Salt."""


warn_until_date = kwargs_warn_until = warn_until
