from typing import Any, Callable, Dict, Optional

from brine_host import bridge
from salt.exceptions import CommandExecutionError
from salt.utils.files import fopen, mkstemp


def _engine(name: str) -> Callable[..., Dict[str, Any]]:
    def render(tmplsrc: str, from_str: bool = False, to_str: bool = False, context: Optional[Dict[str, Any]] = None,
               **variables: Any) -> Dict[str, Any]:
        """Without `to_str`, the data is the path of a new file."""
        variables.update(context or {})
        for brines_own in ("salt", "opts"):
            variables.pop(brines_own, None)
        request = {"text" if from_str else "local_path": tmplsrc, "saltenv": variables.get("saltenv"), "engine": name,
                   "variables": variables}
        try:
            text = bridge.ask("render", request)
        except CommandExecutionError as error:
            return {"result": False, "data": str(error)}
        if to_str:
            return {"result": True, "data": text}
        with fopen(mkstemp(), "w") as file:
            file.write(text)
        return {"result": True, "data": file.name}

    return render


JINJA, PY, MAKO = _engine("jinja"), _engine("py"), _engine("mako")
TEMPLATE_REGISTRY = {"jinja": JINJA, "py": PY, "mako": MAKO}
