"""#!py, and `template: py`: the file's function run() gives the result."""

import os
from typing import IO, Any, Dict, Optional

from brine_host import bridge, loader, scope


def _plain(data: scope.Data, is_named: bool) -> Any:
    """A template's are real dicts, which `json` and the like accept. Fetching one that it never names is a waste."""
    try:
        return data.value() if is_named else data
    except bridge.NeedsMachine:
        return data


def _variables(text: str, saltenv: str, sls: str, tplfile: str, given: Optional[Dict[str, Any]]) -> Dict[str, Any]:
    """What a file of any of these renderers sees."""
    folder = os.path.dirname(tplfile)
    names = {"saltenv": saltenv, "sls": sls, "salt": loader.salt_functions, "opts": scope.opts,
             "grains": _plain(scope.grains, "grains" in text), "pillar": _plain(scope.pillar, "pillar" in text),
             "tplfile": tplfile, "tpldir": folder or ".",
             "tpldot": folder.replace("/", "."), "slspath": folder, "sls_path": folder.replace("/", "_"),
             "slsdotpath": folder.replace("/", "."), "slscolonpath": folder.replace("/", ":")}
    return dict(names, **(given or {}))


def render(template: IO[str], saltenv: str = "base", sls: str = "", tmplpath: Optional[str] = None, tplfile: str = "",
           context: Optional[Dict[str, Any]] = None, **_options: Any) -> Any:
    loader.add_utility_folders()
    text = template.read()
    variables = _variables(text, saltenv, sls, tplfile, context)
    names = dict(variables, context=dict(variables, **(context or {})), **loader.dunders("renderers"))
    names.update(__env__=saltenv, __sls__=sls, __name__=sls or "template", __file__=tmplpath,
                 __grains__=variables["grains"], __pillar__=variables["pillar"])
    exec(compile(text, tmplpath or "<template>", "exec", dont_inherit=True), names)
    if "run" not in names:
        raise NameError("{} must define a function run()".format(tmplpath or "A template in Python"))
    return names["run"]()
