from typing import Any, Dict, Mapping, Set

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


class RecursiveDictDiffer:
    def __init__(self, past_dict: Mapping[Any, Any], current_dict: Mapping[Any, Any],
                 ignore_missing_keys: bool = True) -> None:
        self.diffs = _differences(past_dict, current_dict, ignore_missing_keys)


recursive_diff = RecursiveDictDiffer
