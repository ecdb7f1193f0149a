"""What Brine requests of an installed Salt, which loads its own modules and those of its extensions."""

import contextlib
import importlib
import importlib.util
import os
import sys
import warnings
from typing import Any, Dict, List

from brine_host import bridge, scope, templates, tree

# Brine has the connection to the master, so Salt's modules are given its functions for these.
THROUGH_BRINE = ("cp.cache_file", "cp.cache_dir", "cp.get_file", "cp.get_file_str", "cp.get_url", "cp.get_template",
                 "cp.hash_file", "cp.list_master", "cp.list_master_dirs", "cp.list_master_symlinks", "cp.stat_file",
                 "event.send", "event.fire_master", "mine.get", "mine.send", "pillar.items", "publish.publish")


def known(data: scope.Data) -> Dict[Any, Any]:
    try:
        return data.copy()
    except bridge.NeedsMachine:
        return {}


def adapt_salt() -> None:
    # Only Brine can fetch what a template imports.
    importlib.import_module("salt.utils.templates").TEMPLATE_REGISTRY["jinja"] = templates.engine("jinja")
    # Salt 3008 would give its modules asterisks for the pillar's values, which a state might then write.
    with contextlib.suppress(ImportError, AttributeError):
        importlib.import_module("salt.utils.secret").mask_pillar.set(False)


class InstalledSalt:
    def __init__(self) -> None:
        if importlib.util.find_spec("salt") is None:
            raise ImportError("{} has no Salt, which python_fallback needs".format(sys.executable))
        self.salt_loader: Any = importlib.import_module("salt.loader")
        config: Any = importlib.import_module("salt.config")
        adapt_salt()
        own = scope.opts.copy()
        defaults = config.DEFAULT_MASTER_OPTS if own.get("__role") == "master" else config.DEFAULT_MINION_OPTS
        self.opts: Dict[str, Any] = dict(defaults, **{name: value for name, value in own.items() if value is not None})
        self.opts.update(file_client="local", grains=known(scope.grains), pillar=known(scope.pillar))
        if bridge.is_inspecting:  # nothing guards this process, so none of the tree's code may be loaded in it
            self.opts.update({name: [] for name in self.opts if name.endswith("_dirs")}, extension_modules=os.devnull)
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
        return make.sdb(self.opts, self.loader("modules"), utils=self.loader("utils"))

    def list_module(self, kind: str, module: str) -> Dict[str, Any]:
        functions = self.loader(kind)
        try:
            # This stops at the file that supplies the module. Asking for a function that is not there loads them all.
            functions.__getattr__(module)
        except AttributeError:
            pass
        names = [name for name in list(functions._dict) if name.startswith(module + ".")]
        described = {name: tree.describe(getattr(functions[name], "func", functions[name])) for name in names}
        has_declined = not names and module in functions.missing_modules
        reason = functions.missing_fun_string(module + ".any") if has_declined else ""
        return {"functions": described, "reason": reason, "has_declined": has_declined}

    def call(self, kind: str, name: str, args: List[Any], kwargs: Dict[str, Any], dunders: Dict[str, Any]) -> Any:
        functions = self.loader(kind)
        if kind == "states":
            functions.inject_globals = dict(dunders, __running__=bridge.ask("results"), __lowstate__=[],
                                            __instance_id__="brine")
        if kind == "renderers":
            return tree.render(functions[name], args, kwargs), None, {}
        self.context.pop("retcode", None)
        return functions[name](*args, **kwargs), self.context.get("retcode") if kind == "modules" else None, {}


# By whether the run is dry. Salt may give each module a copy of the settings, in which `test` could not be changed.
installed: Dict[bool, InstalledSalt] = {}


def salt() -> InstalledSalt:
    is_dry = bool(scope.opts.get("test"))
    if is_dry not in installed:
        installed[is_dry] = InstalledSalt()
    return installed[is_dry]


def forget(outdated: List[str]) -> None:
    if "grains" in outdated or "pillar" in outdated or "code" in outdated:
        installed.clear()


def offer(preloads: bool) -> None:
    bridge.is_fallback = True
    warnings.showwarning = lambda *_details, **_more: None  # they are for Salt's authors, and it resets any filter
    for name in ("salt.config", "salt.loader", "salt.utils.templates") if preloads else ():
        with contextlib.suppress(Exception):  # each turn then meets the error itself, and can report it
            importlib.import_module(name)
    bridge.operations.update(list=lambda *details: salt().list_module(*details),
                             names=lambda kind: list(salt().loader(kind)),
                             call=lambda *details: salt().call(*details))
    bridge.listeners.append(forget)
