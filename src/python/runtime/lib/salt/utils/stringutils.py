from typing import Any, Optional


def to_bytes(s: Any, encoding: Optional[str] = None, errors: str = "strict") -> bytes:
    if isinstance(s, str):
        return s.encode(encoding or "utf-8", errors)
    if isinstance(s, (bytes, bytearray)):
        return bytes(s)
    raise TypeError("expected str, bytes, or bytearray not {}".format(type(s)))


def to_str(s: Any, encoding: Optional[str] = None, errors: str = "strict") -> str:
    return s if isinstance(s, str) else to_bytes(s).decode(encoding or "utf-8", errors)


to_unicode = to_str


def to_num(text: Any) -> Any:
    for kind in (int, float):
        try:
            return kind(text)
        except ValueError:
            continue
    return text


def is_quoted(value: Any) -> str:
    return value[0] if isinstance(value, str) and len(value) > 1 and value[0] == value[-1] and value[0] in "'\"" else ""


def dequote(value: Any) -> Any:
    return value[1:-1] if is_quoted(value) else value


def contains_whitespace(text: str) -> bool:
    return any(character.isspace() for character in text)
