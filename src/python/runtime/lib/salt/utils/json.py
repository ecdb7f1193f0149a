import json
from typing import IO, Any

from brine_host import scope

load, loads, JSONDecodeError = json.load, json.loads, json.JSONDecodeError


def _as_plain(value: Any) -> Any:
    if isinstance(value, scope.Data):
        return value.value()
    raise TypeError("Object of type {} is not JSON serializable".format(type(value).__name__))


def dumps(obj: Any, **options: Any) -> str:
    options.setdefault("ensure_ascii", False)
    options.setdefault("default", _as_plain)
    return json.dumps(obj, **options)


def dump(obj: Any, fp: IO[str], **options: Any) -> None:
    fp.write(dumps(obj, **options))
