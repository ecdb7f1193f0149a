"""Events can be sent from here, but not listened for."""

from typing import Any

from brine_host import loader
from salt.client import Client


def tagify(suffix: Any = "", prefix: str = "", base: str = "salt") -> str:
    parts = [base, prefix] + (list(suffix) if isinstance(suffix, (list, tuple)) else [suffix])
    return "/".join(str(part) for part in parts if part)


class SaltEvent(Client):
    def fire_event(self, data: Any, tag: str, timeout: Any = None) -> bool:
        loader.salt_functions["event.send"](tag, data)
        return True


get_event = get_master_event = MasterEvent = SaltEvent
