"""Makes `import salt...` find Brine's small package of that name, and say so when a name is not in it."""

import importlib
import importlib.machinery
import os
import sys
import types
from typing import Any, Optional, Sequence

from brine_host import bridge, scope

FOLDER = os.path.join(bridge.HOST_FOLDER, "lib")
# The files of Salt's that are not named like the module that they supply.
MODULE_NAMES = {"cmdmod": "cmd", "useradd": "user", "groupadd": "group", "aptpkg": "pkg", "yumpkg": "pkg",
                "systemd_service": "service", "sysmod": "sys", "mod_random": "random", "linux_sysctl": "sysctl",
                "linux_shadow": "shadow", "linux_lvm": "lvm", "linux_acl": "acl", "ini_manage": "ini"}
PRIVATE_NAMES = {"cmd._run_quiet": "cmd.shell", "cmd._run_all_quiet": "cmd.run_all",
                 "cmd._retcode_quiet": "cmd.retcode"}


def lacking(name: str) -> str:
    return "Brine's own salt package has no {}".format(name)


class SaltModule(types.ModuleType):
    """Its submodules are there without an import, as in Salt many are by accident."""

    def __getattr__(self, name: str) -> Any:
        on_first_use = vars(self).get("ON_FIRST_USE", {})
        if name in on_first_use:
            vars(self)[name] = on_first_use[name]()
            return vars(self)[name]
        full_name = "{}.{}".format(self.__name__, name)
        if not name.startswith("__") and "__path__" in vars(self):
            try:
                return importlib.import_module(full_name)
            except ModuleNotFoundError as error:
                if error.name != full_name:
                    raise
        raise AttributeError(lacking(full_name))


class BuiltInModule(types.ModuleType):
    """salt.modules.NAME or salt.states.NAME, whose functions are Brine's."""

    def __getattr__(self, function: str) -> Any:
        _, kind, module = self.__name__.split(".")
        name = "{}.{}".format(MODULE_NAMES.get(module, module), function.rstrip("_"))
        name = PRIVATE_NAMES.get(name, name)
        kind = "states" if kind == "states" else "functions"
        if function.startswith("__") or bridge.ask("supplier", kind, name) is None:
            raise AttributeError(lacking("{}.{}".format(self.__name__, function)))
        return scope.of_brine(kind, name, is_built_in=True)


class FileLoader(importlib.machinery.SourceFileLoader):
    def create_module(self, spec: importlib.machinery.ModuleSpec) -> types.ModuleType:
        return SaltModule(spec.name)


class Finder:
    def find_spec(self, name: str, path: Optional[Sequence[str]] = None,
                  target: Any = None) -> Optional[importlib.machinery.ModuleSpec]:
        parts = name.split(".")
        if parts[0] != "salt" or parts[1:3] == ["loaded", "ext"] and len(parts) > 4:
            return None
        if parts[1:2] in (["modules"], ["states"]) and len(parts) <= 3 or parts[1:2] == ["loaded"]:
            loader: Any = self
            return importlib.machinery.ModuleSpec(name, loader, is_package=len(parts) == 2 or parts[1] == "loaded")
        spec = importlib.machinery.PathFinder.find_spec(name, path or [FOLDER])
        if spec is None or spec.origin is None:
            raise ModuleNotFoundError(lacking(name), name=name)
        spec.loader = FileLoader(name, spec.origin)
        return spec

    def create_module(self, spec: importlib.machinery.ModuleSpec) -> types.ModuleType:
        return BuiltInModule(spec.name) if spec.submodule_search_locations is None else SaltModule(spec.name)

    def exec_module(self, module: types.ModuleType) -> None:
        """They have no code of their own."""


def install() -> None:
    finder: Any = Finder()
    sys.meta_path.insert(0, finder)
