"""#!pydsl: states are calls such as state("motd").file.managed("/etc/motd", contents="hello")."""

import uuid
from typing import IO, Any, Dict, List, Optional, Tuple

from brine_host import loader

_REQUISITES = frozenset(kind + suffix for kind in ("require", "watch", "listen", "prereq", "use", "onchanges", "onfail")
                        for suffix in ("", "_in"))


class _Part:
    """One module's share of an id. Its attributes are its function and the requisites, and each call gives it back."""

    def __init__(self, id_: str, module: str) -> None:
        self._id, self._module = id_, module
        self._function: Optional[str] = None
        self._arguments: Dict[str, Any] = {}

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        if name in _REQUISITES:
            return lambda *parts, **named: self._refer(name, parts, named)
        if self._function not in (None, name):
            raise ValueError("'{}' cannot have both {}.{} and {}".format(self._id, self._module, self._function, name))
        self._function = name
        return self._configure

    def __call__(self, function: str, *name: Any, **arguments: Any) -> Any:
        return getattr(self, function)(*name, **arguments)

    def _configure(self, *name: Any, **arguments: Any) -> "_Part":
        if self._module == "cmd" and self._function in ("call", "wait_call"):
            raise NotImplementedError(
                "Brine does not support cmd.{}; put the function in _states".format(self._function))
        if len(name) > 1:
            raise TypeError("Only the name of '{}' can be given without a keyword".format(self._id))
        self._arguments.update(zip(["name"], name))
        for key, value in arguments.items():
            self._arguments[key] = self._arguments.get(key, []) + list(value) if key in _REQUISITES else value
        return self

    def _refer(self, requisite: str, parts: Tuple["_Part", ...], named: Dict[str, Any]) -> "_Part":
        references = [{part._module: part._id} for part in parts] + [{key: str(id_)} for key, id_ in named.items()]
        self._arguments.setdefault(requisite, []).extend(references)
        return self

    def _data(self) -> List[Any]:
        return [*filter(None, [self._function]), *({key: value} for key, value in self._arguments.items())]


class _Declaration:
    """What state() gives: an id, whose attributes are state modules."""

    def __init__(self, document: "_Document", id_: str) -> None:
        self._document, self._id = document, id_
        self._parts: Dict[str, _Part] = {}

    def __getitem__(self, module: str) -> _Part:
        if module not in self._parts:
            self._parts[module] = self._document.next_in_order(_Part(self._id, module))
        return self._parts[module]

    def __getattr__(self, module: str) -> _Part:
        if module.startswith("_"):
            raise AttributeError(module)
        return self[module]

    def __call__(self, *_args: Any, **_kwargs: Any) -> None:
        raise NotImplementedError("Brine does not run '{}' while its file is rendered".format(self._id))

    def __str__(self) -> str:
        return self._id

    def _data(self) -> Dict[str, Any]:
        return {module: part._data() for module, part in self._parts.items()}


class _Included:
    """What include() gives: the names of another file, whose functions declare their states in this one."""

    def __init__(self, document: "_Document", sls: str, saltenv: str) -> None:
        self._document, self._sls, self._saltenv = document, sls, saltenv
        self._names: Optional[Dict[str, Any]] = None

    def __getattr__(self, name: str) -> Any:
        if self._names is None:
            stem = "salt://" + self._sls.replace(".", "/")
            fetch = loader.salt_functions["cp.cache_file"]
            path = fetch(stem + ".sls", self._saltenv) or fetch(stem + "/init.sls", self._saltenv)
            if not path:
                raise ImportError("Could not find the SLS '{}'".format(self._sls))
            with open(path, encoding="utf-8-sig") as file:
                self._names = _Document(self._sls, self._saltenv).run(file.read(), path)
            self._names.update(self._document.verbs())
        if name not in self._names:
            raise AttributeError("The SLS '{}' has no '{}'".format(self._sls, name))
        return self._names[name]


class _Document:
    """__pydsl__"""

    def __init__(self, sls: str, saltenv: str) -> None:
        self.sls, self.saltenv = sls, saltenv
        self.includes: List[Dict[str, str]] = []
        self.declared: Dict[str, _Declaration] = {}
        self.extended: Dict[str, _Declaration] = {}
        self.is_ordered = False
        self.last: Optional[_Part] = None

    def set(self, ordered: bool = False) -> None:
        self.is_ordered = ordered

    def next_in_order(self, part: _Part) -> _Part:
        if self.is_ordered:
            if self.last is not None:
                part.require(self.last)
            self.last = part
        return part

    def state(self, id: Optional[str] = None) -> _Declaration:  # the parameter has Salt's name
        name = id or "." + str(uuid.uuid4())
        return self.declared.setdefault(name, _Declaration(self, name))

    def include(self, *names: str, delayed: bool = False, saltenv: Optional[str] = None) -> Any:
        self.includes += [{saltenv or self.saltenv: name} for name in names]
        files = [_Included(self, name, saltenv or self.saltenv) for name in names]
        return None if delayed else files[0] if len(files) == 1 else files

    def extend(self, *parts: _Part) -> None:
        for part in parts:
            if part._id in self.declared:
                self.extended[part._id] = self.declared.pop(part._id)

    def verbs(self) -> Dict[str, Any]:
        return {"__pydsl__": self, "state": self.state, "include": self.include, "extend": self.extend}

    def run(self, text: str, path: str) -> Dict[str, Any]:
        names = dict(loader.dunders("renderers"), __sls__=self.sls, __env__=self.saltenv, __file__=path,
                     __name__=self.sls, **self.verbs())
        exec(compile(text, path, "exec", dont_inherit=True), names)
        return names

    def data(self) -> Dict[str, Any]:
        data: Dict[str, Any] = {"include": self.includes} if self.includes else {}
        if self.extended:
            data["extend"] = {id_: declaration._data() for id_, declaration in self.extended.items()}
        data.update((id_, declaration._data()) for id_, declaration in self.declared.items() if declaration._parts)
        return data


def render(template: IO[str], saltenv: str = "base", sls: str = "", tmplpath: Optional[str] = None,
           **_options: Any) -> Dict[str, Any]:
    loader.add_utility_folders()
    document = _Document(sls, saltenv)
    document.run(template.read(), tmplpath or "<template>")
    return document.data()
