"""YAML with Salt's typing. Brine reads and writes it, so PyYAML is needed only by code that names its classes."""

import importlib
from typing import IO, Any, Optional

from brine_host import bridge
from salt.exceptions import CommandExecutionError


class YAMLError(Exception):
    pass


def safe_load(stream: Any, Loader: Any = None) -> Any:
    try:
        return bridge.ask("read_yaml", stream.read() if hasattr(stream, "read") else stream)
    except CommandExecutionError as error:
        raise YAMLError(str(error)) from None


def safe_dump(data: Any, stream: Optional[IO[str]] = None, **options: Any) -> Optional[str]:
    unknown = set(options) - {"default_flow_style", "sort_keys", "allow_unicode", "indent", "width", "explicit_start"}
    if unknown:
        raise TypeError("Brine's salt.utils.yaml has no option {}".format(", ".join(sorted(unknown))))
    start = "---\n" if options.get("explicit_start") else ""
    text: str = start + bridge.ask("write_yaml", data, options)
    if stream is None:
        return text
    stream.write(text)
    return None


load, dump = safe_load, safe_dump


def _make_loader() -> Any:
    """As in an SLS file, a leading zero does not make a number octal, and a date stays text."""
    yaml: Any = importlib.import_module("yaml")
    loader: Any = type("SaltYamlSafeLoader", (getattr(yaml, "CSafeLoader", yaml.SafeLoader),), {})
    loader.add_constructor("tag:yaml.org,2002:int", lambda _loader, node: safe_load(node.value))
    loader.add_constructor("tag:yaml.org,2002:timestamp", lambda _loader, node: node.value)
    return loader


ON_FIRST_USE = {"SaltYamlSafeLoader": _make_loader}
