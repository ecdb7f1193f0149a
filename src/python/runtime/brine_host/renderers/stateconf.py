"""#!stateconf: ids that start with a dot belong to their file, and `stateconf.set` gives its template parameters."""

import re
from typing import IO, Any, Dict, Iterator, List, Optional, Tuple

from brine_host import bridge

_END_OF_PARAMETERS = re.compile(r"#\s*-+\s*end of state config\s*-+")
_NOT_STATES = ("include", "exclude", "extend")
_REQUISITE = re.compile(r"(require|watch|use|listen|onchanges|onfail)(_in)?$")


def _absolute_sls(relative: str, sls: str) -> str:
    name = relative.lstrip(".")
    return ".".join(sls.split(".")[:len(name) - len(relative)] + [name])


def _absolute_id(id_: Any, sls: str) -> Any:
    if not isinstance(id_, str) or not id_.startswith("."):
        return id_
    if "::" in id_:
        return _absolute_sls(id_, sls)
    return "::".join(_absolute_sls(id_, sls + ".").rsplit(".", 1))


def _declarations(states: Dict[Any, Any]) -> Iterator[Tuple[Any, str, List[Any]]]:
    for id_, declared in states.items():
        for function, arguments in declared.items() if id_ not in _NOT_STATES else ():
            yield id_, function, arguments


def _requisites(arguments: List[Any]) -> Iterator[Tuple[str, Dict[str, Any]]]:
    for argument in arguments:
        for name, targets in argument.items() if isinstance(argument, dict) else ():
            if _REQUISITE.match(name):
                yield from ((name, target) for target in targets if isinstance(target, dict))


def _with_absolute_ids(states: Dict[Any, Any], sls: str) -> Dict[Any, Any]:
    for id_, function, arguments in _declarations(states):
        for _, target in _requisites(arguments):
            target.update({module: _absolute_id(name, sls) for module, name in target.items()})
        is_named = any(isinstance(argument, dict) and "name" in argument for argument in arguments)
        if _absolute_id(id_, sls) != id_ and not is_named and not function.startswith("stateconf"):
            arguments.insert(0, {"name": id_[1:]})
    # Those that are renamed go last, as they do in Salt, where that decides their order.
    ordered = sorted(states, key=lambda id_: bool(_absolute_id(id_, sls) != id_))
    return {_absolute_id(id_, sls): states[id_] for id_ in ordered}


def _finish(states: Dict[Any, Any], saltenv: str, sls: str, has_goal: bool) -> Dict[Any, Any]:
    states = {id_: {body: []} if isinstance(body, str) else body for id_, body in states.items()}
    if "include" in states:
        states["include"] = [{saltenv: _absolute_sls(name, sls)} if str(name).startswith(".") else name
                             for name in states["include"]]
    if has_goal:
        everything = [{function.partition(".")[0]: id_} for id_, function, _ in _declarations(states)]
        states[".goal"] = {"stateconf.set": [{"require": everything}]}
    if "extend" in states:
        states["extend"] = _with_absolute_ids(states["extend"], sls)
    return _with_absolute_ids(states, sls)


def render(template: IO[str], saltenv: str = "base", sls: str = "", argline: str = "", tmplpath: Optional[str] = None,
           tplfile: str = "", **_options: Any) -> Dict[Any, Any]:
    words = argline.split()
    refused = [word for word in words if word.startswith("-") and word != "-G"]
    if refused:
        raise ValueError("Brine's stateconf has no option {}".format(refused[0]))
    choice = " ".join(word for word in words if word != "-G") or "yaml . jinja"
    data_renderer, _, text_renderer = choice.partition(" . ")
    # The first line must not choose this renderer again.
    text = re.sub(r"\A#!.*", "", template.read())

    def states_of(part: str, variables: Dict[str, Any]) -> Dict[Any, Any]:
        folder = "/".join(sls.split(".")[:-1]) if "." in sls else sls
        request = {"text": part, "saltenv": saltenv, "sls": sls, "path": tplfile, "local_path": tmplpath,
                   "variables": dict(variables, sls_dir=folder or "."), "pipeline": text_renderer + "|" + data_renderer}
        return bridge.ask("render", request) or {}

    parameters: Dict[str, Dict[str, Any]] = {}
    end = _END_OF_PARAMETERS.search(text)
    declared = _finish(states_of(text[:end.start()], {}), saltenv, sls, False) if end else {}
    for id_, function, arguments in _declarations(declared):
        for argument in arguments if function == "stateconf.set" else ():
            parameters.setdefault(id_.replace(sls + "::", ""), {}).update(argument)
    for id_, function, arguments in _declarations(_extensions):
        for argument in arguments if function == "stateconf.set" and id_.startswith(sls + "::") else ():
            parameters.setdefault(id_.replace(sls + "::", ""), {}).update(argument)
    states = _finish(states_of(text, dict(parameters)), saltenv, sls, "-G" not in words)
    _extensions.update(states.get("extend", {}))
    return states


# What the files that were rendered earlier have said of the parameters of those that they include.
_extensions: Dict[Any, Any] = {}
