"""Commanding minions and runners from the master's machine, and calling functions on this one."""

from typing import Any, Dict, Iterator, Optional, Sequence

from brine_host import loader, scope


def call_runner(name: str, args: Sequence[Any] = (), kwargs: Optional[Dict[str, Any]] = None) -> Any:
    functions = loader.salt_functions
    if "salt.execute" in functions and "saltutil.runner" not in functions:  # this is a runner itself
        return functions[name](*args, **(kwargs or {}))
    return functions["saltutil.runner"](name, arg=list(args), kwarg=kwargs or {})


class Client:
    """It needs no settings and no connection of its own."""

    def __init__(self, *_args: Any, **_kwargs: Any) -> None:
        self.opts = scope.opts

    def __enter__(self) -> Any:
        return self

    def __exit__(self, *_error: Any) -> None:
        """There is nothing to close."""

    def destroy(self) -> None:
        """There is nothing to close."""


class LocalClient(Client):
    def cmd(self, tgt: Any, fun: str, arg: Sequence[Any] = (), timeout: Optional[float] = None, tgt_type: str = "glob",
            ret: str = "", jid: str = "", full_return: bool = False, kwarg: Optional[Dict[str, Any]] = None,
            expr_form: Optional[str] = None) -> Any:
        if ret or jid:
            raise TypeError("Brine's LocalClient takes neither `ret` nor `jid`")
        return call_runner("salt.execute", (tgt, fun, list(arg), timeout, expr_form or tgt_type),
                           {"kwarg": kwarg or {}, "full_return": full_return})

    def cmd_async(self, tgt: Any, fun: str, arg: Sequence[Any] = (), tgt_type: str = "glob",
                  kwarg: Optional[Dict[str, Any]] = None, expr_form: Optional[str] = None) -> Any:
        return call_runner("salt.execute", (tgt, fun, list(arg), None, expr_form or tgt_type),
                           {"kwarg": kwarg or {}, "asynchronous": True}) or 0

    def cmd_full_return(self, *args: Any, **kwargs: Any) -> Any:
        return self.cmd(*args, **dict(kwargs, full_return=True))

    def cmd_iter(self, *args: Any, **kwargs: Any) -> Iterator[Dict[str, Any]]:
        for minion, answer in self.cmd_full_return(*args, **kwargs).items():
            yield {minion: answer}

    cmd_iter_no_block = cmd_iter


class Caller(Client):
    def cmd(self, fun: str, *args: Any, **kwargs: Any) -> Any:
        if "salt.cmd" in loader.salt_functions:
            return loader.salt_functions["salt.cmd"](fun, *args, **kwargs)
        return loader.salt_functions[fun](*args, **kwargs)

    function = cmd


def get_local_client(*_args: Any, **_kwargs: Any) -> LocalClient:
    return LocalClient()
