from typing import Any, Dict, Optional

from brine_host import loader


def get_returner_options(virtualname: Optional[str] = None, ret: Optional[Dict[str, Any]] = None,
                         attrs: Optional[Dict[str, str]] = None, defaults: Optional[Dict[str, Any]] = None,
                         **_dunders: Any) -> Dict[str, Any]:
    """Each of `attrs` is looked for as the setting NAME.KEY, and then under the setting NAME."""
    option = loader.salt_functions["config.option"]
    job = ret or {}
    names = (["{}.{}".format(job["ret_config"], virtualname)] if job.get("ret_config") else []) + [virtualname]
    options = {}
    for attribute, key in (attrs or {}).items():
        found = [value for name in names for value in (option("{}.{}".format(name, key)), (option(name) or {}).get(key))
                 if value not in (None, "")]
        if found or attribute in (defaults or {}):
            options[attribute] = found[0] if found else (defaults or {})[attribute]
    return dict(options, **job.get("ret_kwargs", {}))
