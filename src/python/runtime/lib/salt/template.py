from typing import Any, Dict, Optional

from brine_host import bridge


def compile_template(template: str, renderers: Any, default: str, blacklist: Any = None, whitelist: Any = None,
                     saltenv: str = "base", sls: str = "", input_data: Optional[str] = None,
                     context: Optional[Dict[str, Any]] = None, **variables: Any) -> Any:
    source = {"text": input_data} if template == ":string:" else {"local_path": template}
    request = dict(source, saltenv=saltenv, sls=sls, pipeline=default, variables=dict(variables, **(context or {})))
    rendered = bridge.ask("render", request)
    return {} if rendered is None else rendered


def compile_template_str(template: str, renderers: Any, default: str, blacklist: Any = None,
                         whitelist: Any = None) -> Any:
    return compile_template(":string:", renderers, default, input_data=template)
