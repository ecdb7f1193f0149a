"""#!pyobjects: states are calls such as File.managed("/etc/motd", contents="hello")."""

import re
from typing import IO, Any, Dict, List, Optional

from brine_host import loader, scope

_REQUISITES = ("require", "watch", "use", "listen", "onchanges", "onfail", "prereq")
_SALT_IMPORT = re.compile(r"^(\s*)(?:import\s+(salt://\S+)(?:\s+as\s+(\w+))?|from\s+(salt://\S+)\s+import\s+(.*?))\s*$",
                          re.MULTILINE)


class _Document:
    def __init__(self) -> None:
        self.data: Dict[str, Any] = {}
        self.enclosing: List["_Reference"] = []

    def add(self, state: "_State", under: Dict[str, Any]) -> None:
        declared = under.setdefault(state.id, {})
        if state.function in declared:
            raise ValueError("The state {} is declared twice for '{}'".format(state.function, state.id))
        declared[state.function] = [{name: state.arguments[name]} for name in sorted(state.arguments)]

    def include(self, *names: str) -> None:
        self.data.setdefault("include", []).extend(names)

    def extend(self, *states: "_State") -> None:
        for state in states:
            self.add(state, self.data.setdefault("extend", {}))


class _Reference:
    """As a `with` block, it becomes a requisite of every state inside."""

    def __init__(self, document: _Document, module: str, id_: Any, requisite: str = "require") -> None:
        self.document, self.module, self.id, self.requisite = document, module, id_, requisite

    def __enter__(self) -> None:
        self.document.enclosing.append(self)

    def __exit__(self, *_error: Any) -> None:
        self.document.enclosing.pop()


class _Extension:
    """What extend() is given in place of an id."""

    def __init__(self, id_: Any) -> None:
        self.id = id_


class _State(_Reference):
    def __init__(self, document: _Document, module: str, function: str, id_: Any, arguments: Dict[str, Any]) -> None:
        super().__init__(document, module, id_.id if isinstance(id_, _Extension) else id_)
        self.function = "{}.{}".format(module, function)
        self.arguments = dict(arguments)
        for name, value in arguments.items():
            if name.split("_")[0] in _REQUISITES and name.split("_")[1:] in ([], ["in"], ["any"], ["all"]):
                items = value if isinstance(value, list) else [value]
                self.arguments[name] = [{i.module: i.id} if isinstance(i, _Reference) else i for i in items]
        for outer in document.enclosing:
            self.arguments.setdefault(outer.requisite, []).append({outer.module: outer.id})
        if not isinstance(id_, _Extension):
            document.add(self, document.data)


class _StateModule:
    def __init__(self, document: _Document, module: str) -> None:
        self._document, self._module = document, module

    def __call__(self, id_: Any, requisite: str = "require") -> _Reference:
        return _Reference(self._document, self._module, id_, requisite)

    def __getattr__(self, function: str) -> Any:
        return lambda id_, **arguments: _State(self._document, self._module, function, id_, arguments)


class _MapType(type):
    """A Map has the attributes of those inner classes whose name is the minion's os_family, or another `__grain__`."""

    def __init__(cls, name: str, bases: Any, members: Dict[str, Any]) -> None:
        super().__init__(name, bases, members)
        for inner_name, inner in members.items():
            if not isinstance(inner, type):
                continue
            grain = loader.salt_functions["grains.get"](getattr(inner, "__grain__", "os_family"))
            if grain == getattr(inner, "__match__", inner_name):
                cls._take({key: value for key, value in vars(inner).items() if not key.startswith("_")})
        if "merge" in members:
            cls._take(loader.salt_functions["pillar.get"](members["merge"], {}))

    def _take(cls, attributes: Dict[str, Any]) -> None:
        for name, value in attributes.items():
            setattr(cls, name, value)


def _run(text: str, path: str, names: Dict[str, Any]) -> Dict[str, Any]:
    def as_call(found: Any) -> str:
        return "{}_import_sls({!r}, {!r}, {!r}, globals())".format(found[1], found[2] or found[4], found[3], found[5])

    exec(compile(_SALT_IMPORT.sub(as_call, text), path, "exec", dont_inherit=True), names)
    return names


def render(template: IO[str], saltenv: str = "base", sls: str = "", tmplpath: Optional[str] = None,
           **_options: Any) -> Dict[str, Any]:
    loader.add_utility_folders()
    document = _Document()
    salt = loader.salt_functions
    common: Dict[str, Any] = dict(
        loader.dunders("renderers"), __sls__=sls, __env__=saltenv, salt=salt, include=document.include,
        extend=document.extend, make_extend=_Extension, Map=_MapType("Map", (), {}), pillar=salt["pillar.get"],
        grains=salt["grains.get"], mine=salt["mine.get"], config=salt["config.get"], __opts__=scope.opts)
    for module in {name.partition(".")[0] for name in loader.state_functions}:
        common[module.title().replace("_", "")] = _StateModule(document, module)

    def import_sls(url: str, alias: Optional[str], wanted: Optional[str], into: Dict[str, Any]) -> None:
        path = salt["cp.cache_file"](url, saltenv)
        if not path:
            raise ImportError("Could not find the file '{}'".format(url))
        declared = dict(document.data)
        with open(path, encoding="utf-8-sig") as file:
            names = _run(file.read(), path, dict(common))
        document.data = declared  # an import takes names, and no states
        if wanted is None:
            into[alias or url.rpartition("/")[2].rpartition(".")[0]] = type("Imported", (), names)
        for item in wanted.split(",") if wanted else ():
            into[item.split()[-1]] = names[item.split()[0]]

    common["_import_sls"] = import_sls
    _run(template.read(), tmplpath or "<template>", dict(common))
    return document.data
