import contextlib
import fcntl
import os
import shutil
import tempfile
from typing import IO, Any, Iterator, Optional

TEMPFILE_PREFIX = "__salt.tmp."
REMOTE_PROTOS = ("http", "https", "ftp", "swift", "s3")
VALID_PROTOS = ("salt", "file") + REMOTE_PROTOS


def fopen(path: Any, mode: str = "r", *args: Any, **options: Any) -> IO[Any]:
    """Text is UTF-8, and keeps its line ends."""
    if "b" not in mode:
        options.setdefault("encoding", "utf-8")
        options.setdefault("newline", "")
    return open(path, mode, *args, **options)


@contextlib.contextmanager
def flopen(path: Any, mode: str = "r", *args: Any, **options: Any) -> Iterator[IO[Any]]:
    with fopen(path, mode, *args, **options) as file:
        fcntl.flock(file, fcntl.LOCK_SH if mode in ("r", "rb") else fcntl.LOCK_EX)
        yield file


@contextlib.contextmanager
def set_umask(mask: Optional[int]) -> Iterator[None]:
    outer = None if mask is None else os.umask(mask)
    try:
        yield
    finally:
        if outer is not None:
            os.umask(outer)


def mkstemp(*args: Any, close_fd: bool = True, **options: Any) -> Any:
    options.setdefault("prefix", TEMPFILE_PREFIX)
    descriptor, path = tempfile.mkstemp(*args, **options)
    if not close_fd:
        return descriptor, path
    os.close(descriptor)
    return path


def normalize_mode(mode: Any) -> Optional[str]:
    return None if mode is None else str(mode).replace("0o", "0").strip("\"'").lstrip("0").zfill(4)


def remove(path: str) -> None:
    with contextlib.suppress(FileNotFoundError):
        os.remove(path)


safe_rm = remove


def rm_rf(path: str) -> None:
    if os.path.isdir(path) and not os.path.islink(path):
        shutil.rmtree(path)
    else:
        os.remove(path)
