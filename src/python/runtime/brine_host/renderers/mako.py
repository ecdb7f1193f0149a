"""#!mako, and `template: mako`, where the machine has that library."""

import importlib
import importlib.util
import posixpath
from typing import IO, Any, Dict, List, Optional, Tuple

from brine_host import loader
from brine_host.renderers import py


def __virtual__() -> Tuple[bool, str]:
    # This file's own folder is searched too while it loads, and it is no package.
    spec = importlib.util.find_spec("mako")
    return spec is not None and spec.submodule_search_locations is not None, "install python3-mako"


class _Templates:
    """Finds what <%include> and <%namespace> name: a file of the roots, or one of this machine after file://."""

    def __init__(self, saltenv: str) -> None:
        self.saltenv = saltenv
        self.made: List[Any] = []  # Mako forgets the lines of a template that nobody holds

    def make(self, text: str, uri: str, path: Optional[str]) -> Any:
        make_template = importlib.import_module("mako.template").Template
        self.made.append(make_template(text, filename=path, uri=uri, lookup=self, strict_undefined=True))
        return self.made[-1]

    def adjust_uri(self, uri: str, relativeto: Optional[str]) -> str:
        if uri.startswith("file://"):
            return uri
        return posixpath.normpath(posixpath.join(posixpath.dirname(relativeto or "/"), uri.replace("salt://", "/")))

    def get_template(self, uri: str, relativeto: Optional[str] = None) -> Any:
        is_local = uri.startswith("file://")
        path = uri[len("file://"):] if is_local else loader.salt_functions["cp.cache_file"](
            "salt://" + uri.lstrip("/"), self.saltenv)
        if not path:
            raise FileNotFoundError("{} is not in the environment '{}'".format(uri.lstrip("/"), self.saltenv))
        with open(path, encoding="utf-8-sig", newline="") as file:
            return self.make(file.read(), uri, path)


def _frames_in_templates(error: Exception) -> List[Tuple[str, int, str]]:
    if getattr(error, "filename", None) and getattr(error, "lineno", None):
        return [(getattr(error, "filename"), getattr(error, "lineno"), "")]
    records = importlib.import_module("mako.exceptions").RichTraceback().records
    return [(record[4], record[5] or 1, "the template") for record in records if record[4]][-1:]


def render(template: IO[str], saltenv: str = "base", sls: str = "", tmplpath: Optional[str] = None, tplfile: str = "",
           context: Optional[Dict[str, Any]] = None, **_options: Any) -> Any:
    templates = _Templates(saltenv)
    text = template.read()
    try:
        parsed = templates.make(text, "/" + tplfile, tmplpath)
        return parsed.render(**py._variables(text, saltenv, sls, tplfile, context))
    except Exception as error:
        setattr(error, "template_frames", _frames_in_templates(error))
        raise
