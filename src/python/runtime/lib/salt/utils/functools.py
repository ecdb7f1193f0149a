import functools
import types
from typing import Any, Dict, Optional


def namespaced_function(function: Any, global_dict: Dict[str, Any]) -> Any:
    """The same code with the globals of another module, which gains those that it lacks."""
    for name, value in function.__globals__.items():
        if not name.startswith("__"):
            global_dict.setdefault(name, value)
    return _copy(function, global_dict)


def alias_function(fun: Any, name: str, doc: Optional[str] = None) -> Any:
    alias = _copy(fun, fun.__globals__)
    alias.__name__ = name
    alias.__doc__ = doc or "\nThis function is an alias of ``{}``.\n{}".format(fun.__name__, fun.__doc__ or "")
    return alias


def _copy(function: Any, names: Dict[str, Any]) -> Any:
    copy = types.FunctionType(function.__code__, names, function.__name__, function.__defaults__, function.__closure__)
    copy.__kwdefaults__ = function.__kwdefaults__
    return functools.update_wrapper(copy, function, assigned=("__doc__",))
