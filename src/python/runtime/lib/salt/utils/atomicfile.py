import contextlib
import os
import shutil
import tempfile
from typing import IO, Any, Iterator

from salt.utils.files import fopen


@contextlib.contextmanager
def atomic_open(filename: str, mode: str = "w") -> Iterator[IO[Any]]:
    """The file is replaced when the block ends well, and keeps its owner and mode."""
    if not mode.startswith("w"):
        raise TypeError("Read or append modes don't work with atomic_open")
    descriptor, staged = tempfile.mkstemp(prefix=".___atomic_write", dir=os.path.dirname(filename) or ".")
    try:
        with fopen(descriptor, mode) as file:
            yield file
        if os.path.isfile(filename):
            status = os.stat(filename)
            os.chown(staged, status.st_uid, status.st_gid)
            shutil.copymode(filename, staged)
        os.replace(staged, filename)
    except BaseException:
        os.remove(staged)
        raise
