import functools
import sys
from typing import Any, Callable, Dict

Function = Callable[..., Any]


def memoize(function: Function) -> Function:
    known: Dict[str, Any] = {}

    @functools.wraps(function)
    def remembering(*args: Any, **kwargs: Any) -> Any:
        key = repr((args, sorted(kwargs.items())))
        if key not in known:
            known[key] = function(*args, **kwargs)
        return known[key]

    return remembering


def depends(*needs: Any, fallback_function: Any = None) -> Callable[[Function], Any]:
    """Each need is a truth, or the name of a module that has been imported. A function that lacks one is left out."""
    is_met = all(need in sys.modules if isinstance(need, str) else need for need in needs)
    return lambda function: function if is_met else fallback_function
