from typing import Any, Dict, Optional, Sequence

from salt.client import Client, call_runner


class RunnerClient(Client):
    def cmd(self, fun: str, arg: Optional[Sequence[Any]] = None, pub_data: Any = None,
            kwarg: Optional[Dict[str, Any]] = None, print_event: bool = True) -> Any:
        return call_runner(fun, arg or (), kwarg)
