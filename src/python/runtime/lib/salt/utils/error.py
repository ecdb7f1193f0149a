import builtins
from typing import Any, Optional, Sequence

import salt.exceptions


def raise_error(name: Optional[str] = None, args: Optional[Sequence[Any]] = None, message: str = "") -> None:
    kind: Any = vars(salt.exceptions).get(name or "") or getattr(builtins, name or "", salt.exceptions.SaltException)
    raise kind(*(args if args is not None else [message]))
