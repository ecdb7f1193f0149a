import os
from typing import Iterable, Optional

SYSTEM_FOLDERS = ["/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin"]

islink, readlink, os_walk = os.path.islink, os.readlink, os.walk


def join(*parts: str) -> str:
    """Unlike with os.path.join, a later part that starts with a slash stays under the earlier ones."""
    return os.path.normpath(os.path.join(parts[0], *(part.lstrip("/") for part in parts[1:]))) if parts else ""


def which(exe: Optional[str] = None) -> Optional[str]:
    folders = [folder for folder in os.environ.get("PATH", "").split(":") if folder] + SYSTEM_FOLDERS
    for path in [] if not exe else [exe] if "/" in exe else [os.path.join(folder, exe) for folder in folders]:
        if os.path.isfile(path) and os.access(path, os.X_OK):
            return path
    return None


def which_bin(exes: Iterable[str]) -> Optional[str]:
    return next(filter(None, map(which, exes)), None)


def expand(path: str) -> str:
    return os.path.abspath(os.path.expanduser(os.path.expandvars(path)))
