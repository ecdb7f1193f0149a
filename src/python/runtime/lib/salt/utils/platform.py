"""Brine runs on Linux alone."""


def is_linux() -> bool:
    return True


def is_windows() -> bool:
    return False


is_darwin = is_freebsd = is_netbsd = is_openbsd = is_sunos = is_smartos = is_aix = is_junos = is_proxy = is_windows
