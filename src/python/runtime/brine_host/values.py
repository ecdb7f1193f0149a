"""Turning Python's values into what python/marshal.h reads, and back."""

import marshal
from collections import abc
from typing import Any, List

VERSION = 2
SCALARS = (type(None), bool, int, float, str, bytes)
LIKE_LISTS: Any = (list, range, abc.Set, abc.MappingView, abc.Generator, map, filter, zip)

# What is not data stays here, and Brine knows it by its place in this list.
objects: List[Any] = []


def dumps(value: Any) -> bytes:
    try:
        return marshal.dumps(value, VERSION)
    except ValueError:  # it takes only the exact built-in types
        return marshal.dumps(as_data(value), VERSION)


def loads(data: bytes) -> Any:
    value = marshal.loads(data)
    return with_objects(value) if objects and b"(\x02\x00\x00\x00." in data else value


def as_data(value: Any) -> Any:
    if type(value) in SCALARS:
        return value
    if isinstance(value, abc.Mapping):
        return {as_data(key): as_data(item) for key, item in value.items()}
    if isinstance(value, tuple):
        return tuple(as_data(item) for item in value)
    if isinstance(value, LIKE_LISTS):
        return [as_data(item) for item in value]
    if isinstance(value, str):
        return str.__str__(value)
    for plain in (int, float, bytes):
        if isinstance(value, plain):
            return plain(value)
    return bytes(value) if isinstance(value, bytearray) else kept(value)


def kept(value: Any) -> Any:
    objects.append(value)
    return (..., len(objects) - 1, type(value).__name__, str(value), repr(value), bool(value))


def with_objects(value: Any) -> Any:
    if isinstance(value, dict):
        return {with_objects(key): with_objects(item) for key, item in value.items()}
    if isinstance(value, tuple) and value and value[0] is ...:
        return objects[value[1]]
    if isinstance(value, (list, tuple)):
        return type(value)(with_objects(item) for item in value)
    return value


def act_on(number: int, action: str, details: List[Any]) -> List[Any]:
    """Does to a kept object what a template asks. The answer is a list of one value, or empty for none."""
    target = objects[number]
    if action == "call":
        return [target(*details[0], **details[1])]
    if action == "equals":
        return [bool(target == details[0])]
    if action == "contains":
        return [details[0] in target]
    if action == "items":
        return [list(target)] if isinstance(target, abc.Iterable) else []
    if action == "item":
        try:
            return [target[details[0]]]
        except (TypeError, LookupError):
            pass
    name = details[0]
    # As in Jinja's sandbox, a template does not reach an object's insides.
    is_open = isinstance(name, str) and (not name.startswith("_") or name == "__call__")
    return [getattr(target, name)] if is_open and hasattr(target, name) else []
