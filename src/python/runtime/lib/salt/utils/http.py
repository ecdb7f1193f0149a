from typing import Any

from salt.client import Caller


def query(url: str, method: str = "GET", opts: Any = None, **options: Any) -> Any:
    return Caller().cmd("http.query", url, method=method, **options)
