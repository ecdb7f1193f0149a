from typing import Any, Mapping

from brine_host import bridge


def update(dest: Any, upd: Mapping[Any, Any], recursive_update: bool = True, merge_lists: bool = False) -> Any:
    """It changes `dest`, and keeps the objects that are in it."""
    if not isinstance(dest, Mapping) or not isinstance(upd, Mapping):
        raise TypeError("Cannot update using non-dict types in dictupdate.update()")
    target: Any = dest
    for key, value in upd.items():
        held = dest.get(key) if recursive_update else None
        if isinstance(held, Mapping) and isinstance(value, Mapping):
            value = update(held, value, merge_lists=merge_lists)
        elif merge_lists and isinstance(held, list) and isinstance(value, list):
            value = held + [item for item in value if item not in held]
        target[key] = value
    return dest


def merge(obj_a: Any, obj_b: Any, strategy: str = "smart", renderer: str = "yaml", merge_lists: bool = False) -> Any:
    return bridge.ask("merge", obj_a, obj_b, strategy, merge_lists)


def merge_recurse(obj_a: Any, obj_b: Any, merge_lists: bool = False) -> Any:
    return merge(obj_a, obj_b, "recurse", merge_lists=merge_lists)


def set_dict_key_value(in_dict: Any, keys: str, value: Any, delimiter: str = ":") -> Any:
    *folders, last = keys.split(delimiter)
    node = in_dict
    for key in folders:
        if not isinstance(node.get(key), Mapping):
            node[key] = {}
        node = node[key]
    node[last] = value
    return in_dict
