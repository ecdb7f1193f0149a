import ipaddress
from typing import Any, Optional

from salt.client import Caller

_call = Caller().cmd


def _as_text(interface: Any) -> Any:
    return ",".join(interface) if isinstance(interface, list) else interface


def interfaces() -> Any:
    return _call("network.interfaces")


def ip_addrs(interface: Any = None, include_loopback: bool = False) -> Any:
    return _call("network.ip_addrs", _as_text(interface), include_loopback)


def ip_addrs6(interface: Any = None, include_loopback: bool = False) -> Any:
    return _call("network.ip_addrs6", _as_text(interface), include_loopback)


def hw_addr(iface: str) -> Any:
    return _call("network.hw_addr", iface)


def get_fqhostname() -> Any:
    return _call("network.get_fqdn")


def in_subnet(cidr: str, addr: Any = None) -> bool:
    if addr is None:
        return bool(_call("network.in_subnet", cidr))
    return any(_call("network.ip_in_subnet", item, cidr) for item in ([addr] if isinstance(addr, str) else addr))


def calc_net(ipaddr: str, netmask: Optional[str] = None) -> str:
    return str(ipaddress.ip_network(ipaddr if netmask is None else "{}/{}".format(ipaddr, netmask), strict=False))


def get_net_size(mask: str) -> int:
    return ipaddress.ip_network("0.0.0.0/" + mask).prefixlen


def cidr_to_ipv4_netmask(cidr_bits: Any) -> str:
    return str(ipaddress.ip_network("0.0.0.0/{}".format(cidr_bits)).netmask)


def _version_of(ip: Any) -> int:
    try:
        return ipaddress.ip_address(ip).version
    except ValueError:
        return 0


def is_ip(ip: Any) -> bool:
    return _version_of(ip) != 0


def is_ipv4(ip: Any) -> bool:
    return _version_of(ip) == 4


def is_ipv6(ip: Any) -> bool:
    return _version_of(ip) == 6


def mac2eui64(mac: str, prefix: Optional[str] = None) -> Optional[str]:
    """RFC 4291, appendix A: fffe goes in the middle, and the bit for "local" is turned over."""
    digits = "".join(character for character in mac if character.isalnum())
    number = int(digits[:6] + "fffe" + digits[6:], 16) ^ (1 << 57)
    if prefix is None:
        return ":".join("{:04x}".format(number >> shift & 0xffff) for shift in (48, 32, 16, 0))
    try:
        network = ipaddress.ip_network(prefix, strict=False)
        return "{}/{}".format(network[number], network.prefixlen)
    except (ValueError, IndexError):
        return None
