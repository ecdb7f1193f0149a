from typing import Callable, Optional

from brine_host import loader
from salt.utils.decorators import Function


def _adding(kind: str, name: Optional[str]) -> Callable[[Function], Function]:
    def add(function: Function) -> Function:
        loader.jinja_additions[kind][name or function.__name__] = function
        return function

    return add


def jinja_filter(name: Optional[str] = None) -> Callable[[Function], Function]:
    return _adding("filters", name)


def jinja_test(name: Optional[str] = None) -> Callable[[Function], Function]:
    return _adding("tests", name)
