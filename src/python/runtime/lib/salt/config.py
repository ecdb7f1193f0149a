"""The settings are those of the process that is running, whichever file is named."""

from typing import Any, Dict

from brine_host import scope


def client_config(*_args: Any, **_kwargs: Any) -> Dict[str, Any]:
    return scope.opts.copy()


master_config = minion_config = client_config
