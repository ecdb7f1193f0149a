import ipaddress
import re
from typing import Any


def mac(addr: str) -> bool:
    return re.fullmatch(r"[0-9a-f]{1,2}([:.-])([0-9a-f]{1,2}\1){4}[0-9a-f]{1,2}", addr, re.IGNORECASE) is not None


def _version_of(addr: Any) -> int:
    try:
        return ipaddress.ip_interface(addr).version
    except ValueError:
        return 0


def ipv4_addr(addr: str) -> bool:
    return _version_of(addr) == 4


def ipv6_addr(addr: str) -> bool:
    return _version_of(addr) == 6


def ip_addr(addr: str) -> bool:
    return _version_of(addr) != 0
