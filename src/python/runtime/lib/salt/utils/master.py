from typing import Any

from salt.client import call_runner


class MasterPillarUtil:
    """What the master has cached of the minions of a target. It never asks them."""

    def __init__(self, tgt: Any = "", tgt_type: str = "glob", *_args: Any, **_options: Any) -> None:
        self.target = [tgt, tgt_type]

    def get_minion_grains(self) -> Any:
        return call_runner("cache.grains", self.target)

    def get_minion_pillar(self) -> Any:
        return call_runner("cache.pillar", self.target)

    def get_cached_mine_data(self) -> Any:
        return call_runner("cache.mine", self.target)
