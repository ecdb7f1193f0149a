from typing import Any, Optional

from brine_host import loader, scope
from salt.client import call_runner


class Pillar:
    def __init__(self, opts: Any, grains: Any, minion_id: str, saltenv: Optional[str] = None,
                 pillarenv: Optional[str] = None, pillar_override: Any = None) -> None:
        self.minion_id = minion_id
        self.choices = {"saltenv": saltenv, "pillarenv": pillarenv}
        self.override = pillar_override

    def compile_pillar(self) -> Any:
        if self.minion_id == scope.opts["id"] and "pillar.items" in loader.salt_functions:
            return loader.salt_functions["pillar.items"](pillar=self.override, unmask=True, **self.choices)
        return call_runner("pillar.show_pillar", [self.minion_id], self.choices)


get_pillar = Pillar
