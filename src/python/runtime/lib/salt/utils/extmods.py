from typing import Any

from salt.client import Caller


def sync(opts: Any, form: str, saltenv: Any = None, extmod_whitelist: Any = None, extmod_blacklist: Any = None) -> Any:
    copied = Caller().cmd("saltutil.sync_" + form, saltenv, False, extmod_whitelist, extmod_blacklist)
    return copied, bool(copied)
