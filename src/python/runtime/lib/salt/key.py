from typing import Any

from salt.client import Client, call_runner


class Key(Client):
    def list_keys(self) -> Any:
        return call_runner("key.list_all")


get_key = Key
