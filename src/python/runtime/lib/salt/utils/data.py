from typing import Any, Callable, Dict, List, Mapping, Optional

from salt.utils.args import yamlify_arg

_MISSING = object()


def _step(node: Any, key: Any) -> Any:
    number = int(key) if isinstance(key, int) or str(key).lstrip("-").isdigit() else None
    if isinstance(node, Mapping):
        if key in node:
            return node[key]
        typed = yamlify_arg(key)
        return _MISSING if isinstance(typed, (list, dict)) else node.get(typed, _MISSING)
    if not isinstance(node, (list, tuple)):
        return _MISSING
    for item in node:
        if isinstance(item, Mapping) and (key in item or (number is not None and number in item)):
            return _step(item, key)
    return node[number] if number is not None and -len(node) <= number < len(node) else _MISSING


def traverse_dict_and_list(data: Any, key: Any, default: Any = None, delimiter: str = ":") -> Any:
    for step in key.split(delimiter) if isinstance(key, str) else key if isinstance(key, list) else [key]:
        data = _step(data, step)
        if data is _MISSING:
            return default
    return data


def traverse_dict(data: Any, key: Any, default: Any = None, delimiter: str = ":") -> Any:
    for step in key.split(delimiter):
        if not isinstance(data, Mapping) or step not in data:
            return default
        data = data[step]
    return data


def _converted(data: Any, convert: Callable[[Any], Any], preserve_tuples: bool) -> Any:
    if isinstance(data, Mapping):
        return {convert(key): _converted(item, convert, preserve_tuples) for key, item in data.items()}
    if isinstance(data, (list, tuple)):
        items = [_converted(item, convert, preserve_tuples) for item in data]
        return tuple(items) if preserve_tuples and isinstance(data, tuple) else items
    return convert(data)


def decode(data: Any, encoding: Optional[str] = None, errors: str = "strict", keep: bool = False,
           preserve_tuples: bool = False, **_options: Any) -> Any:
    def convert(item: Any) -> Any:
        try:
            return item.decode(encoding or "utf-8", errors) if isinstance(item, bytes) else item
        except UnicodeDecodeError:
            if keep:
                return item
            raise

    return _converted(data, convert, preserve_tuples)


def encode(data: Any, encoding: Optional[str] = None, errors: str = "strict", preserve_tuples: bool = False,
           **_options: Any) -> Any:
    return _converted(data, lambda item: item.encode(encoding or "utf-8", errors) if isinstance(item, str) else item,
                      preserve_tuples)


decode_dict = decode_list = decode


def compare_dicts(old: Optional[Dict[Any, Any]] = None, new: Optional[Dict[Any, Any]] = None) -> Dict[Any, Any]:
    old, new = old or {}, new or {}
    return {key: {"old": old.get(key, ""), "new": new.get(key, "")}
            for key in {**old, **new} if old.get(key, _MISSING) != new.get(key, _MISSING)}


def compare_lists(old: Optional[List[Any]] = None, new: Optional[List[Any]] = None) -> Dict[str, List[Any]]:
    sides = {"old": [item for item in old or [] if item not in (new or [])],
             "new": [item for item in new or [] if item not in (old or [])]}
    return {side: items for side, items in sides.items() if items}


def repack_dictlist(data: Any) -> Dict[Any, Any]:
    packed: Dict[Any, Any] = {}
    data = yamlify_arg(data)
    for item in [data] if isinstance(data, Mapping) else data:
        packed.update(item if isinstance(item, Mapping) else {item: None})
    return packed


def is_true(value: Any = None) -> bool:
    try:
        return (float(value) if isinstance(value, str) else int(value)) > 0
    except (TypeError, ValueError):
        return value.lower() == "true" if isinstance(value, str) else bool(value)


def is_list(value: Any) -> bool:
    return isinstance(value, list)


def exactly_one(items: Any) -> bool:
    return sum(map(bool, items)) == 1


def stringify(data: Any) -> List[str]:
    return [str(item) for item in data]
