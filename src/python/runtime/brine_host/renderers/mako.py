"""#!mako, and `template: mako`, where the machine has that library."""

import importlib
import importlib.util
from typing import IO, Any, Dict, Optional, Tuple

from brine_host import loader
from brine_host.renderers import py


def __virtual__() -> Tuple[bool, str]:
    # This file's own folder is searched too while it loads, and it is no package.
    spec = importlib.util.find_spec("mako")
    return spec is not None and spec.submodule_search_locations is not None, "install python3-mako"


def render(template: IO[str], saltenv: str = "base", sls: str = "", tmplpath: Optional[str] = None, tplfile: str = "",
           context: Optional[Dict[str, Any]] = None, **_options: Any) -> Any:
    make_template = importlib.import_module("mako.template").Template
    lookup = importlib.import_module("mako.lookup").TemplateLookup()

    def from_roots(uri: str) -> Any:
        path = loader.salt_functions["cp.cache_file"]("salt://" + uri.replace("salt://", "").lstrip("/"), saltenv)
        if not path:
            raise FileNotFoundError("{} is not in the environment '{}'".format(uri, saltenv))
        return make_template(filename=path, uri=uri, lookup=lookup, strict_undefined=True)

    lookup.get_template = from_roots
    parsed = make_template(template.read(), uri="/" + tplfile, lookup=lookup, strict_undefined=True)
    return parsed.render(**py._variables(saltenv, sls, tplfile, context))
