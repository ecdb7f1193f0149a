from typing import Any, Dict, Iterator, List, Mapping, Set, Tuple

NONE_VALUE = "<_null_>"


class DictDiffer:
    def __init__(self, current_dict: Mapping[Any, Any], past_dict: Mapping[Any, Any]) -> None:
        self.current_dict, self.past_dict = current_dict, past_dict

    def added(self) -> Set[Any]:
        return set(self.current_dict) - set(self.past_dict)

    def removed(self) -> Set[Any]:
        return set(self.past_dict) - set(self.current_dict)

    def unchanged(self) -> Set[Any]:
        return {key for key in set(self.past_dict) - self.removed() if self.current_dict[key] == self.past_dict[key]}

    def changed(self) -> Set[Any]:
        return set(self.past_dict) - self.removed() - self.unchanged()


diff = DictDiffer


def _differences(past: Mapping[Any, Any], current: Mapping[Any, Any], ignore_missing_keys: bool) -> Dict[Any, Any]:
    found: Dict[Any, Any] = {}
    for key in list(current) + ([] if ignore_missing_keys else [key for key in past if key not in current]):
        old, new = past.get(key, NONE_VALUE), current.get(key, NONE_VALUE)
        if isinstance(old, Mapping) and isinstance(new, Mapping):
            inner = _differences(old, new, ignore_missing_keys)
            found.update({key: inner} if inner else {})
        elif old != new:
            found[key] = {"old": old, "new": new}
    return found


def _sides(past: Any, current: Any, diffs: Any, path: Tuple[Any, ...]) -> Iterator[Tuple[Tuple[Any, ...], Any]]:
    """The path of each difference, with its old and new."""
    for key, found in diffs.items():
        if isinstance(past.get(key), Mapping) and isinstance(current.get(key), Mapping):
            yield from _sides(past[key], current[key], found, path + (key,))
        else:
            yield path + (key,), found


class RecursiveDictDiffer:
    def __init__(self, past_dict: Mapping[Any, Any], current_dict: Mapping[Any, Any],
                 ignore_missing_keys: bool = True) -> None:
        self.diffs = _differences(past_dict, current_dict, ignore_missing_keys)
        self._sides = list(_sides(past_dict, current_dict, self.diffs, ()))

    def _values(self, side: str) -> Dict[Any, Any]:
        values: Dict[Any, Any] = {}
        for path, pair in self._sides:
            node = values
            for key in path[:-1]:
                node = node.setdefault(key, {})
            node[path[-1]] = pair[side]
        return values

    @property
    def old_values(self) -> Dict[Any, Any]:
        return self._values("old")

    @property
    def new_values(self) -> Dict[Any, Any]:
        return self._values("new")

    def _paths(self, has_old: bool, has_new: bool) -> List[str]:
        return sorted(".".join(map(str, path)) for path, pair in self._sides
                      if (pair["old"] != NONE_VALUE, pair["new"] != NONE_VALUE) == (has_old, has_new))

    def added(self) -> List[str]:
        return self._paths(False, True)

    def removed(self) -> List[str]:
        return self._paths(True, False)

    def changed(self) -> List[str]:
        return self._paths(True, True)


recursive_diff = RecursiveDictDiffer


def _only_in(own: Mapping[Any, Any], other: Mapping[Any, Any]) -> Dict[Any, Any]:
    found = {}
    for key, value in own.items():
        if key not in other or other[key] != value:
            is_nested = isinstance(value, Mapping) and isinstance(other.get(key), Mapping)
            found[key] = _only_in(value, other[key]) if is_nested else value
    return found


def deep_diff(old: Mapping[Any, Any], new: Mapping[Any, Any], ignore: Any = None) -> Dict[str, Any]:
    old, new = ({key: value for key, value in side.items() if key not in (ignore or ())} for side in (old, new))
    sides = {"old": _only_in(old, new), "new": _only_in(new, old)}
    return {side: found for side, found in sides.items() if found}
