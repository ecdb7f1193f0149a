"""salt-api beside a master of fleet.py, and a user who may log in to it."""

import contextlib
import http.client
import json
import socket
from typing import Any

from fleet import PATIENCE, Daemon, Master, Settings, free_port

ADA = {"eauth": "sharedsecret", "username": "ada", "password": "open-sesame"}
PING = {"client": "local", "tgt": "*", "fun": "test.ping"}


def settings(**more: Any) -> Settings:
    return {"rest_cherrypy": {"host": "127.0.0.1", "port": free_port(), "disable_ssl": True},
            "netapi_enable_clients": ["local", "runner"], "sharedsecret": "open-sesame",
            "external_auth": {"sharedsecret": {"ada": ["test.*", "@test"]}}, **more}


class Api(Daemon):
    """It shares its master's folder, and so its settings."""

    role = "api"

    def __init__(self, master: Master) -> None:
        super().__init__(master.folder, {}, master.programs)
        self.port = master.settings["rest_cherrypy"]["port"]

    def is_listening(self) -> bool:
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def post(self, path: str, data: Any, token: str = "") -> tuple[int, Any]:
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)) as connection:
            connection.request("POST", path, json.dumps(data), {"X-Auth-Token": token})
            response = connection.getresponse()
            return response.status, json.load(response)

    def log_in(self) -> str:
        return str(self.post("/login", ADA)[1]["return"][0]["token"])
