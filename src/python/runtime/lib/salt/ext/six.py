"""The part of six that modules from the days of Python 2 still use."""

import builtins
import configparser
import io
import sys
import types
import urllib.error
import urllib.parse
from typing import Any, Callable

PY2, PY3 = False, True
string_types, integer_types = (str,), (int,)
text_type, binary_type = str, bytes
StringIO, BytesIO = io.StringIO, io.BytesIO


def iteritems(mapping: Any) -> Any:
    return iter(mapping.items())


def iterkeys(mapping: Any) -> Any:
    return iter(mapping.keys())


def itervalues(mapping: Any) -> Any:
    return iter(mapping.values())


def add_metaclass(metaclass: Any) -> Callable[[type], Any]:
    def remake(cls: type) -> Any:
        members = {name: member for name, member in vars(cls).items() if name not in ("__dict__", "__weakref__")}
        return metaclass(cls.__name__, cls.__bases__, members)

    return remake


moves = types.ModuleType(__name__ + ".moves")
vars(moves).update({name: getattr(builtins, name) for name in ("range", "map", "filter", "zip", "input")},
                   urllib=urllib, configparser=configparser, StringIO=io.StringIO, builtins=builtins)
for _name, _module in (("", moves), (".urllib", urllib), (".urllib.parse", urllib.parse),
                       (".urllib.error", urllib.error), (".configparser", configparser)):
    sys.modules[moves.__name__ + _name] = _module
