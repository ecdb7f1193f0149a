import functools
from typing import Any, Callable, List

import salt.utils.path
from salt.exceptions import CommandNotFoundError
from salt.utils.decorators import Function


def which_bin(exes: List[str]) -> Callable[[Function], Function]:
    def decorate(function: Function) -> Function:
        @functools.wraps(function)
        def checking(*args: Any, **kwargs: Any) -> Any:
            if salt.utils.path.which_bin(exes) is None:
                raise CommandNotFoundError("The '{}' binary was not found in $PATH.".format("' or '".join(exes)))
            return function(*args, **kwargs)

        return checking

    return decorate


def which(exe: str) -> Callable[[Function], Function]:
    return which_bin([exe])
