import fnmatch
from typing import Any, Dict, List

from salt.client import Client, call_runner


class CkMinions(Client):
    def check_minions(self, expr: Any, tgt_type: str = "glob") -> Dict[str, List[str]]:
        """A target other than a glob or a list finds only the minions whose grains the master has."""
        accepted = call_runner("key.list_all")["minions"]
        if tgt_type == "glob":
            return {"minions": fnmatch.filter(accepted, expr), "missing": []}
        if tgt_type == "list":
            listed = expr.split(",") if isinstance(expr, str) else expr
            return {"minions": [name for name in listed if name in accepted],
                    "missing": [name for name in listed if name not in accepted]}
        return {"minions": list(call_runner("cache.grains", [expr, tgt_type])), "missing": []}
