from typing import Any

from salt.client import Client, call_runner


class Key(Client):
    def list_keys(self) -> Any:
        return {state: ids for state, ids in call_runner("key.list_all").items() if state != "local"}


get_key = Key
