import re
import shlex
from typing import Any, Dict, List, Optional, Tuple

from brine_host import bridge
from salt.exceptions import SaltInvocationError


def clean_kwargs(**kwargs: Any) -> Dict[str, Any]:
    return {name: value for name, value in kwargs.items() if not name.startswith("__")}


def invalid_kwargs(invalid: Any, raise_exc: bool = True) -> str:
    items = ["{}={}".format(*item) for item in invalid.items()] if isinstance(invalid, dict) else invalid
    message = "The following keyword arguments are not valid: {}".format(", ".join(items))
    if raise_exc:
        raise SaltInvocationError(message)
    return message


def yamlify_arg(arg: Any) -> Any:
    return bridge.ask("read_argument", arg) if isinstance(arg, str) else arg


def shlex_split(s: Any, **options: Any) -> Any:
    return shlex.split(s, **options) if isinstance(s, str) else s


def split_input(val: Any) -> List[Any]:
    return val if isinstance(val, list) else [item.strip() for item in str(val).split(",")]


def parse_function(text: str) -> Tuple[Optional[str], Optional[List[str]], Optional[Dict[str, str]]]:
    """Reads "name(argument, keyword=value)", all as text. It gives three None for anything else."""
    call = re.fullmatch(r"\s*([\w.]+)\s*\((.*)\)\s*", text, re.DOTALL)
    if call is None:
        return None, None, None
    args, kwargs = [], {}
    for piece in re.findall(r"""(?:"[^"]*"|'[^']*'|\[[^\]]*\]|\{[^}]*\}|\([^)]*\)|[^,])+""", call[2]):
        keyword = re.fullmatch(r"\s*(\w+)\s*=(.*)", piece, re.DOTALL)
        value = "".join(shlex.split(keyword[2] if keyword else piece))
        if keyword:
            kwargs[keyword[1]] = value
        else:
            args.append(value)
    return call[1], args, kwargs
