import re
import urllib.parse
from typing import Any, Iterable, Optional, Tuple


def parse(url: str) -> Tuple[str, Optional[str]]:
    """The path and the environment of a salt:// address."""
    if not url.startswith("salt://"):
        return url, None
    path, _, saltenv = url[len("salt://"):].partition("?saltenv=")
    return path, saltenv or None


def create(path: str, saltenv: Optional[str] = None) -> str:
    return "salt://" + path + ("?saltenv=" + saltenv if saltenv else "")


def validate(url: str, protos: Iterable[str]) -> bool:
    return urllib.parse.urlparse(url).scheme in protos


def redact_http_basic_auth(output: Any) -> Any:
    return re.sub(r"(https?://)[^/\s]*@", r"\1<redacted>@", output) if isinstance(output, str) else output
