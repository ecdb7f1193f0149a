from typing import Iterator, Optional


def split(orig: str, sep: Optional[str] = None) -> Iterator[str]:
    """Unlike str.split, it gives nothing for what is empty at the end."""
    parts = orig.split(sep)
    return iter(parts if parts and parts[-1] else parts[:-1])
