import json
from typing import Any

available = True


def serialize(obj: Any, **options: Any) -> str:
    return json.dumps(obj, **options)


def deserialize(stream_or_string: Any, **options: Any) -> Any:
    return json.loads(stream_or_string.read() if hasattr(stream_or_string, "read") else stream_or_string, **options)
