"""What Brine requests of the tree's own code."""

import io
import logging
import marshal
import os
from typing import Any, Dict, List, Optional, Set, Tuple

from brine_host import bridge, loader, scope, values
from brine_host.loader import Function

log = logging.getLogger(__name__)
TAKES_REST = 0x04
TAKES_KEYWORDS = 0x08

initialised_states: Set[str] = set()
used_names: Dict[Tuple[Any, bytes], bool] = {}
machine_has_changed = False


def describe(function: Function, outputter: Optional[str] = None) -> Dict[str, Any]:
    """It reads the code object, since importing `inspect` takes as long as starting Python."""
    inner: Any = function
    while hasattr(inner, "__wrapped__"):
        inner = inner.__wrapped__
    lines = (function.__doc__ or "").expandtabs().splitlines()
    margin = min((len(line) - len(line.lstrip()) for line in lines[1:] if line.strip()), default=0)
    doc = "\n".join(lines[:1] + [line[margin:] for line in lines[1:]]).strip()
    facts: Dict[str, Any] = {"doc": doc, "outputter": outputter, "file": "", "line": 1, "positional": [], "by_name": [],
                             "defaults": {}, "takes_rest": True, "takes_keywords": True}
    code = getattr(inner, "__code__", None)
    if code is not None:
        positional = code.co_varnames[:code.co_argcount]
        defaults = dict(zip(reversed(positional), reversed(inner.__defaults__ or ())), **(inner.__kwdefaults__ or {}))
        facts.update(file=code.co_filename, line=code.co_firstlineno, positional=positional,
                     by_name=code.co_varnames[code.co_argcount:code.co_argcount + code.co_kwonlyargcount],
                     defaults={name: shown(default) for name, default in defaults.items()},
                     takes_rest=bool(code.co_flags & TAKES_REST), takes_keywords=bool(code.co_flags & TAKES_KEYWORDS))
    return facts


def shown(default: Any) -> Any:
    return default if type(default) in values.SCALARS + (list, tuple, dict) else repr(default)


def jinja_additions(kind: str) -> Dict[str, Function]:
    for source in ("utils", "modules"):
        loader.modules_of(source).everything()
    return loader.jinja_additions[kind]


def list_module(kind: str, module: str) -> Dict[str, Any]:
    if kind in loader.jinja_additions:
        return {"functions": {"jinja." + name: describe(function) for name, function in jinja_additions(kind).items()},
                "reason": ""}
    modules = loader.modules_of(kind)
    described = {}
    for name, function in modules.find(module).items():
        outputters = getattr(modules.sources[module + "." + name], "__outputter__", {})
        described[module + "." + name] = describe(function, outputters.get(name))
    return {"functions": described, "reason": "" if described else modules.reasons.get(module, ""),
            "has_declined": not described and module in modules.declined}


def list_names(kind: str) -> List[str]:
    return list(loader.modules_of(kind).everything())


def prepare_state(name: str, dunders: Dict[str, Any]) -> None:
    modules = loader.modules_of("states")
    source = modules.sources[name]
    module = name.partition(".")[0]
    # A state may call another of the tree's, which then needs them too.
    for other in modules.sources.values():
        vars(other).update(dunders)
    if "__lowstate__" not in vars(source) and uses_name(source, b"__lowstate__"):
        vars(source)["__lowstate__"] = bridge.ask("low_states")
    if uses_name(source, b"__running__"):
        vars(source)["__running__"] = bridge.ask("results")
    if hasattr(source, "mod_init") and module not in initialised_states and source.mod_init(dunders.get("__low__", {})):
        initialised_states.add(module)


def uses_name(source: Any, name: bytes) -> bool:
    if (source, name) not in used_names:
        with open(source.__file__, "rb") as file:
            used_names[source, name] = name in file.read()
    return used_names[source, name]


def render(function: Function, args: List[Any], kwargs: Dict[str, Any]) -> Any:
    """Renderers take and give text as open files."""
    given = io.StringIO(args[0]) if isinstance(args[0], str) else args[0]
    result = function(given, *args[1:], **kwargs)
    return result.getvalue() if isinstance(result, io.StringIO) else result


def snapshot(argument: Any) -> bytes:
    try:
        return marshal.dumps(argument, values.VERSION)
    except ValueError:
        return repr(argument).encode(errors="replace")


def run(function: Function, args: List[Any], kwargs: Dict[str, Any]) -> Tuple[Any, Any, Dict[Any, Any]]:
    """Gives the result, the return code that it set, and those of its lists and dicts that it changed."""
    given: List[Tuple[Any, Any]] = [*enumerate(args), *kwargs.items()]
    before = [(place, item, snapshot(item)) for place, item in given if isinstance(item, (list, dict))]
    scope.context.pop("retcode", None)
    result = function(*args, **kwargs)
    changed = {place: item for place, item, earlier in before if snapshot(item) != earlier}
    return result, scope.context.pop("retcode", None), changed


def call(kind: str, name: str, args: List[Any], kwargs: Dict[str, Any], dunders: Dict[str, Any]) -> Any:
    global machine_has_changed
    if machine_has_changed:
        machine_has_changed = False
        scope.follow_environment()
    if kind in loader.jinja_additions:
        return run(jinja_additions(kind)[name.partition(".")[2]], args, kwargs)
    function = loader.find(kind, name)
    if kind == "renderers":
        return render(function, args, kwargs), None, {}
    if kind == "states":
        prepare_state(name, dunders)
        return function(*args, **kwargs), None, {}
    return run(function, args, kwargs)


def grains() -> List[Dict[str, Any]]:
    """A function that takes `grains` is given those that have been found so far."""
    so_far = scope.grains.copy()
    layers = []
    for name, function in loader.modules_of("grains").everything().items():
        wanted = describe(function)["positional"]
        given = {key: value for key, value in (("grains", so_far), ("proxy", None)) if key in wanted}
        try:
            found = function(**given)
        except (Exception, SystemExit) as error:
            message, frames = bridge.describe(error)
            place = " at {}:{}".format(os.path.basename(frames[0][0]), frames[0][1]) if frames else ""
            log.error("The grain function %s failed%s: %s", name, place, message)
            continue
        if isinstance(found, dict):
            layers.append(found)
            so_far.update(found)
    return layers


def notice(outdated: List[str]) -> None:
    global machine_has_changed
    machine_has_changed = machine_has_changed or "machine" in outdated


def offer() -> None:
    bridge.operations.update(list=list_module, names=list_names, call=call, grains=grains)
    bridge.listeners.append(notice)
