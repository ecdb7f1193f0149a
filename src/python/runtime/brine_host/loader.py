"""Finding, loading and naming the tree's modules, as Salt's loader does."""

import importlib
import importlib.machinery
import importlib.util
import logging
import os
import sys
import types
from typing import Any, Callable, Dict, Iterator, List, Mapping, Optional, Set, Tuple

from brine_host import bridge, scope

log = logging.getLogger(__name__)
Function = Callable[..., Any]
OWN_RENDERERS = os.path.join(bridge.HOST_FOLDER, "brine_host", "renderers")


class SourceOnlyLoader(importlib.machinery.SourceFileLoader):
    """A compiled copy is judged by the second in which its source changed, and so can miss a quick edit."""

    def get_code(self, fullname: str) -> types.CodeType:
        return self.source_to_code(self.get_data(self.path), self.path)


class RunnerEvents:
    """__jid_event__"""

    def __init__(self) -> None:
        self.jid = bridge.ask("jid")

    def fire_event(self, data: Any, tag: str) -> None:
        salt_functions["event.send"]("salt/run/{}/{}".format(self.jid, tag), data)


def dunders(kind: str) -> Dict[str, Any]:
    names: Dict[str, Any] = {"__opts__": scope.opts, "__grains__": scope.grains, "__pillar__": scope.pillar,
                             "__context__": scope.context, "__salt__": salt_functions, "__utils__": utilities,
                             "__proxy__": {}}
    if kind == "states":
        names.update(__states__=state_functions, __env__="base", __instance_id__=str(os.getpid()))
    if kind == "runners":
        events = RunnerEvents()
        names.update(__jid__=events.jid, __jid_event__=events)
    return names


def files_in(folders: List[str], withheld: List[str]) -> Dict[str, str]:
    files: Dict[str, str] = {}
    for folder in folders:
        for entry in sorted(os.listdir(folder)):
            path = os.path.join(folder, entry if entry.endswith((".py", ".so")) else entry + "/__init__.py")
            if not entry.startswith(("_", ".")) and os.path.isfile(path) and path not in withheld:
                files.setdefault(entry.partition(".")[0], path)
    return files


def public_functions(module: types.ModuleType) -> Iterator[Tuple[str, Function]]:
    aliases = getattr(module, "__func_alias__", {})
    for name in getattr(module, "__load__", sorted(vars(module))):
        function = getattr(module, name)
        is_function = isinstance(function, types.FunctionType) or type(function).__name__ == "partial"
        # What was imported from a library is not the module's to offer.
        origin = getattr(function, "__module__", None) or ""
        is_own = origin.startswith("salt.") or origin == "functools" or not origin or origin == module.__name__
        if is_function and not name.startswith("_") and (is_own or hasattr(module, "__load__")):
            yield aliases.get(name, name), function


class Modules:
    """Those of one kind. A file is loaded when a name that it may supply is first asked for."""

    def __init__(self, kind: str, folders: List[str]) -> None:
        self.kind = kind
        self.files = files_in(folders, bridge.ask("withheld", kind) if folders else [])
        self.tried: Dict[str, bool] = {}  # by file: whether it loaded
        self.functions: Dict[str, Dict[str, Function]] = {}  # by module
        self.sources: Dict[str, types.ModuleType] = {}  # by full name
        self.reasons: Dict[str, str] = {}
        self.declined: Set[str] = set()  # those that might load on another machine

    def find(self, module: str) -> Dict[str, Function]:
        # A file that is named like the module counts first. Only when there is none are the rest looked at.
        for stem in sorted((stem for stem in self.files if module in stem), key=lambda stem: stem != module):
            self.load(stem)
        for stem in self.files:
            if module not in self.functions:
                self.load(stem)
        return self.functions.get(module, {})

    def everything(self) -> Dict[str, Function]:
        for stem in self.files:
            self.load(stem)
        return {module + "." + name: function
                for module, functions in self.functions.items() for name, function in functions.items()}

    def retry_failures(self) -> None:
        self.tried = {stem: True for stem, has_loaded in self.tried.items() if has_loaded}

    def load(self, stem: str) -> None:
        if stem in self.tried:
            return
        self.tried[stem] = False
        path = self.files[stem]
        module = None
        is_broken = False
        try:
            module = self.execute(stem, path)
            names, reason = self.virtual_names(stem, module)
        except bridge.NeedsMachine:
            del self.tried[stem]
            raise
        except BaseException as error:
            message, frames = bridge.describe(error)
            place = "{}:{}".format(*frames[0][:2]) if frames else path
            names, reason = [], "{} could not be loaded: {}".format(place, message)
            log.log(logging.DEBUG if isinstance(error, ImportError) else logging.ERROR, "%s", reason)
            is_broken = not isinstance(error, ImportError) or (error.name or "").partition(".")[0] == "salt"
        for name in (stem, getattr(module, "__virtualname__", stem)) if not names else ():
            self.reasons.setdefault(name, reason)
            if not is_broken:
                self.declined.add(name)
        for name in names:
            assert module is not None
            self.tried[stem] = True
            for function_name, function in public_functions(module):
                self.functions.setdefault(name, {}).setdefault(function_name, function)
                self.sources.setdefault(name + "." + function_name, module)

    def execute(self, stem: str, path: str) -> types.ModuleType:
        add_utility_folders()
        name = "salt.loaded.ext.{}.{}".format(self.kind, stem)
        loader = SourceOnlyLoader(name, path) if path.endswith(".py") else None
        spec = importlib.util.spec_from_file_location(name if loader else stem, path, loader=loader)
        assert spec is not None and spec.loader is not None
        module = importlib.util.module_from_spec(spec)
        vars(module).update(dunders(self.kind))
        sys.modules[name] = module
        # Its neighbours can be imported while it loads, but do not hide the standard library.
        sys.path.append(os.path.dirname(path))
        try:
            spec.loader.exec_module(module)
        finally:
            sys.path.remove(os.path.dirname(path))
        # A module may set its own, as defaults or to quieten a linter.
        own_settings = vars(module).get("__opts__")
        if own_settings is not scope.opts and isinstance(own_settings, dict):
            for key, value in own_settings.items():
                scope.opts.setdefault(key, value)
        vars(module).update(dunders(self.kind))
        if isinstance(vars(module).get("__init__"), types.FunctionType):
            vars(module)["__init__"](scope.opts)
        return module

    @staticmethod
    def virtual_names(stem: str, module: types.ModuleType) -> Tuple[List[str], str]:
        verdict = module.__virtual__() if hasattr(module, "__virtual__") else True
        verdict, why = verdict if isinstance(verdict, tuple) else (verdict, "")
        if not verdict:
            return [], "'{}' __virtual__ returned False{}".format(stem, ": {}".format(why) if why else "")
        if not isinstance(verdict, str):
            verdict = getattr(module, "__virtualname__", stem) if hasattr(module, "__virtual__") else stem
        return [verdict] + list(getattr(module, "__virtual_aliases__", ())), ""


loaded: Dict[Tuple[str, ...], Modules] = {}
folders_by_kind: Dict[str, List[str]] = {}
utility_folders: List[str] = []


def folders_of(kind: str) -> List[str]:
    if kind not in folders_by_kind:
        folders = bridge.ask("folders", kind)
        folders_by_kind[kind] = folders + [OWN_RENDERERS] if kind == "renderers" else folders
    return folders_by_kind[kind]


def modules_of(kind: str) -> Modules:
    key = (kind,) + tuple(folders_of(kind))
    if key not in loaded:
        loaded[key] = Modules(kind, folders_of(kind))
    return loaded[key]


def find(kind: str, name: str) -> Function:
    module, _, function = name.partition(".")
    known = modules_of(kind)
    return known.functions.get(module, {}).get(function) or known.find(module)[function]


def add_utility_folders() -> None:
    for folder in folders_of("utils"):
        if folder not in utility_folders:
            utility_folders.append(folder)
            sys.path.append(folder)


class Utilities(Mapping[str, Function]):
    """__utils__: the functions of the tree's _utils, and then those of salt.utils."""

    def __getitem__(self, name: str) -> Function:
        module, _, function = name.partition(".")
        found: Optional[Function] = modules_of("utils").find(module).get(function)
        try:
            return found or getattr(importlib.import_module("salt.utils." + module), function)
        except (ImportError, AttributeError):
            raise KeyError(name) from None

    def __iter__(self) -> Iterator[str]:
        return iter(modules_of("utils").everything())

    def __len__(self) -> int:
        return len(modules_of("utils").everything())


def forget(outdated: List[str]) -> None:
    if "names" in outdated or "code" in outdated:
        folders_by_kind.clear()
    if "code" in outdated:
        loaded.clear()
        for name, module in list(sys.modules.items()):
            path = getattr(module, "__dict__", {}).get("__file__") or ""
            if path.startswith(tuple(folder + "/" for folder in utility_folders)):
                del sys.modules[name]
    if "code" in outdated or "machine" in outdated:
        importlib.invalidate_caches()  # a state may have installed a library
        for modules in loaded.values():
            modules.retry_failures()


salt_functions = scope.Functions("functions", find)
state_functions = scope.Functions("states", find)
utilities = Utilities()
jinja_additions: Dict[str, Dict[str, Function]] = {"filters": {}, "tests": {}}
bridge.listeners.append(forget)
