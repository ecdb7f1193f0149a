from typing import Any

from brine_host import loader
from salt.client import Caller, Client


class MasterMinion(Client):
    """A minion's functions, on the master."""

    @property
    def functions(self) -> Any:
        return _OnMaster() if "salt.cmd" in loader.salt_functions else loader.salt_functions


class _OnMaster:
    def __getitem__(self, name: str) -> Any:
        return lambda *args, **kwargs: Caller().cmd(name, *args, **kwargs)
