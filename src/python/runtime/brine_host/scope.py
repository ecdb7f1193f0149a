"""What Salt puts into every module: __salt__, __opts__, __grains__ and the rest. Each is fetched on first use."""

import copy
import os
from typing import Any, Callable, Dict, Iterator, List, Mapping, MutableMapping, Optional

from brine_host import bridge


class Data(MutableMapping[Any, Any]):
    """The settings, grains or pillar of whichever call is under way."""

    def __init__(self, part: str) -> None:
        self._part = part
        self._held: Optional[Dict[Any, Any]] = None

    def value(self) -> Dict[Any, Any]:
        if self._held is None:
            self._held = bridge.ask("data", self._part, bridge.is_fallback)
        assert self._held is not None
        return self._held

    def forget(self) -> None:
        self._held = None

    def copy(self) -> Dict[Any, Any]:
        return dict(self.value())

    def __getitem__(self, key: Any) -> Any:
        if self._part == "opts" and key in ("grains", "pillar"):
            return (grains if key == "grains" else pillar).value()
        return self.value()[key]

    def __setitem__(self, key: Any, item: Any) -> None:
        self.value()[key] = item

    def __delitem__(self, key: Any) -> None:
        del self.value()[key]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.value())

    def __len__(self) -> int:
        return len(self.value())

    def __repr__(self) -> str:
        return repr(self.value())

    def __copy__(self) -> Dict[Any, Any]:
        return self.copy()

    def __deepcopy__(self, memo: Dict[int, Any]) -> Dict[Any, Any]:
        return copy.deepcopy(self.value(), memo)


class Settings(Data):
    """Salt's `__opts__` is a dict, unlike its grains and pillar, and code asks."""

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return dict


opts = Settings("opts")
grains = Data("grains")
pillar = Data("pillar")
context: Dict[Any, Any] = {}


def of_brine(kind: str, name: str, is_built_in: bool = False) -> Callable[..., Any]:
    """With `is_built_in`, it is Brine's own even where the tree has replaced it."""

    def call(*args: Any, **kwargs: Any) -> Any:
        if kind == "states":
            return bridge.ask("state", name, args, kwargs, is_built_in, bool(opts.get("test")))
        return bridge.ask("function", name, args, kwargs, is_built_in)

    call.__name__ = name.rpartition(".")[2]
    return call


class Functions(Mapping[str, Callable[..., Any]]):
    """By their full names. Brine decides who supplies each."""

    def __init__(self, kind: str, find_own: Callable[[str, str], Callable[..., Any]]) -> None:
        self._kind = kind
        self._find_own = find_own
        self._known: Dict[str, Callable[..., Any]] = {}
        bridge.listeners.append(self._forget)

    def _forget(self, outdated: List[str]) -> None:
        if "names" in outdated or "code" in outdated:
            self._known.clear()

    def __getitem__(self, name: str) -> Callable[..., Any]:
        if name not in self._known:
            supplier = bridge.ask("supplier", self._kind, name) if isinstance(name, str) else None
            if supplier is None:
                raise KeyError(name)
            function = of_brine(self._kind, name) if supplier == "brine" else self._find_own(supplier, name)
            self._known[name] = function
        return self._known[name]

    def __iter__(self) -> Iterator[str]:
        return iter(sorted(set(bridge.ask("names", self._kind))))

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __bool__(self) -> bool:
        return True

    def __getattr__(self, module: str) -> "ModuleView":
        if module.startswith("_"):
            raise AttributeError(module)
        return ModuleView(self, module)

    def value(self) -> "Functions":
        return self


class ModuleView:
    """`__salt__.cmd`, whose attributes are that module's functions."""

    def __init__(self, functions: Functions, module: str) -> None:
        self._functions = functions
        self._module = module

    def __getattr__(self, function: str) -> Callable[..., Any]:
        try:
            return self._functions["{}.{}".format(self._module, function)]
        except KeyError as missing:
            raise AttributeError("{} is not available".format(missing)) from None


def forget(outdated: List[str]) -> None:
    for part, data in (("opts", opts), ("grains", grains), ("pillar", pillar)):
        if part in outdated:
            data.forget()


def follow_environment() -> None:
    """Takes on what `environ.setenv` has done in Brine."""
    for name, value in bridge.ask("environment").items():
        if os.environb.get(name) != value:
            os.environb[name] = value


bridge.listeners.append(forget)
