from typing import Any

import salt.utils.yaml

available = True


def serialize(obj: Any, **options: Any) -> str:
    text = salt.utils.yaml.safe_dump(obj, **dict({"default_flow_style": None}, **options)) or ""
    return text[:-len("\n...\n")] if text.endswith("\n...\n") else text.rstrip("\n")


deserialize = salt.utils.yaml.safe_load
