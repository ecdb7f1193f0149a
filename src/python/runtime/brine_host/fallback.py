"""What Brine requests of an installed Salt, which loads its own modules and those of its extensions."""

import importlib
from typing import Any, Dict, List

from brine_host import bridge, scope, tree

# Brine has the connection to the master, so Salt's modules are given its functions for these.
THROUGH_BRINE = ("cp.cache_file", "cp.cache_dir", "cp.get_file", "cp.get_file_str", "cp.get_url", "cp.get_template",
                 "cp.hash_file", "cp.list_master", "cp.list_master_dirs", "cp.list_master_symlinks", "cp.stat_file",
                 "event.send", "event.fire_master", "mine.get", "mine.send", "pillar.items", "publish.publish")


class InstalledSalt:
    def __init__(self) -> None:
        self.salt_loader: Any = importlib.import_module("salt.loader")
        config: Any = importlib.import_module("salt.config")
        own = scope.opts.copy()
        defaults = config.DEFAULT_MASTER_OPTS if own.get("__role") == "master" else config.DEFAULT_MINION_OPTS
        self.opts: Dict[str, Any] = dict(defaults, **{name: value for name, value in own.items() if value is not None})
        self.opts.update(file_client="local", grains=scope.grains.copy(), pillar=scope.pillar.copy())
        self.context: Dict[str, Any] = {}
        self.loaders: Dict[str, Any] = {}

    def loader(self, kind: str) -> Any:
        if kind not in self.loaders:
            self.loaders[kind] = self.make_loader(kind)
        return self.loaders[kind]

    def make_loader(self, kind: str) -> Any:
        make = self.salt_loader
        if kind == "utils":
            return make.utils(self.opts, context=self.context)
        if kind == "modules":
            functions = make.minion_mods(self.opts, utils=self.loader("utils"), context=self.context)
            for name in THROUGH_BRINE:
                functions[name] = scope.of_brine("functions", name, is_built_in=True)
            return functions
        if kind == "states":
            return make.states(self.opts, self.loader("modules"), self.loader("utils"), make.serializers(self.opts),
                               context=self.context)
        if kind == "pillar":
            return make.pillars(self.opts, self.loader("modules"), context=self.context)._dict
        if kind == "renderers":
            return make.render(self.opts, self.loader("modules"), context=self.context)._dict
        if kind == "returners":
            return make.returners(self.opts, self.loader("modules"), context=self.context)
        if kind == "sdb":
            return make.sdb(self.opts, self.loader("modules"), utils=self.loader("utils"))
        return {}

    def list_module(self, kind: str, module: str) -> Dict[str, Any]:
        functions = self.loader(kind)
        probe = module + ".__probe__"
        if isinstance(functions, dict):
            return {"functions": {}, "reason": ""}
        functions.get(probe)  # it loads the module on its way to finding nothing
        names = [name for name in list(functions._dict) if name.startswith(module + ".")]
        described = {name: tree.describe(getattr(functions[name], "func", functions[name])) for name in names}
        has_declined = not names and module in functions.missing_modules
        return {"functions": described, "reason": functions.missing_fun_string(probe) if has_declined else ""}

    def call(self, kind: str, name: str, args: List[Any], kwargs: Dict[str, Any], dunders: Dict[str, Any]) -> Any:
        functions = self.loader(kind)
        for loaded in self.loaders.values():
            for settings in (getattr(loaded, "opts", {}), getattr(loaded, "pack", {}).get("__opts__", {})):
                settings["test"] = bool(scope.opts.get("test"))
        if kind == "states":
            functions.inject_globals = dict(dunders, __running__={}, __lowstate__=[], __instance_id__="brine")
        if kind == "renderers":
            return tree.render(functions[name], args, kwargs), None, {}
        self.context.pop("retcode", None)
        return functions[name](*args, **kwargs), self.context.get("retcode") if kind == "modules" else None, {}


installed: List[InstalledSalt] = []


def salt() -> InstalledSalt:
    if not installed:
        installed.append(InstalledSalt())
    return installed[0]


def forget(outdated: List[str]) -> None:
    if "grains" in outdated or "pillar" in outdated or "code" in outdated:
        installed.clear()


def offer() -> None:
    bridge.is_fallback = True
    bridge.operations.update(list=lambda *details: salt().list_module(*details),
                             names=lambda kind: list(salt().loader(kind)),
                             call=lambda *details: salt().call(*details))
    bridge.listeners.append(forget)
