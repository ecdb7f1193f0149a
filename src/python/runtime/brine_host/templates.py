"""Brine's template engines, in the form that Salt's TEMPLATE_REGISTRY holds."""

import tempfile
from typing import Any, Callable, Dict, Optional

from brine_host import bridge


def engine(name: str) -> Callable[..., Dict[str, Any]]:
    def render(tmplsrc: str, from_str: bool = False, to_str: bool = False, context: Optional[Dict[str, Any]] = None,
               **variables: Any) -> Dict[str, Any]:
        """Without `to_str`, the data is the path of a new file."""
        from salt.exceptions import CommandExecutionError

        for brines_own in ("salt", "opts") + (("grains", "pillar") if bridge.is_fallback else ()):
            variables.pop(brines_own, None)
        variables.update({key: value for key, value in (context or {}).items() if key not in ("salt", "opts")})
        request = {"text" if from_str else "local_path": tmplsrc, "saltenv": variables.get("saltenv"), "engine": name,
                   "variables": variables}
        if str(variables.get("source")).startswith("salt://"):
            request["path"] = variables["source"][len("salt://"):].partition("?")[0]
        try:
            text = bridge.ask("render", request)
        except CommandExecutionError as error:
            return {"result": False, "data": str(error)}
        if to_str:
            return {"result": True, "data": text}
        with tempfile.NamedTemporaryFile(prefix="__salt.tmp.", delete=False) as file:
            file.write(text if isinstance(text, bytes) else text.encode())
        return {"result": True, "data": file.name}

    return render
