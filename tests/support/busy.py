"""A fleet whose master has all its neighbours: salt-api, a git remote, a reactor and a tree with Python."""

import contextlib
import subprocess
from pathlib import Path
from typing import Any

from api_server import Api, settings
from fleet import Daemon, FleetTest, Settings, wait_for, write

MODULE = """import os
def double(number): return number * 2
def die(): os.kill(os.getpid(), 9)
"""
EXTERNAL_PILLAR = "def ext_pillar(minion_id, pillar): return {'owner': minion_id}\n"
REACTION = "echo: {local.test.echo: [tgt: {{ data['id'] | json }}, arg: [reacted]]}\n"


def descendants(pid: int) -> list[int]:
    found: list[int] = []
    for listing in Path(f"/proc/{pid}/task").glob("*/children"):
        with contextlib.suppress(OSError):
            found += map(int, listing.read_text().split())
    return found + [further for child in found for further in descendants(child)]


def children(daemon: Daemon, name: str) -> list[int]:
    """The processes below a daemon whose names start so."""
    assert daemon.process
    found = []
    for pid in descendants(daemon.process.pid):
        with contextlib.suppress(OSError):
            found += [pid] if Path(f"/proc/{pid}/comm").read_text().startswith(name) else []
    return found


class BusyMaster:
    def __init__(self, test: FleetTest, count: int, minion: Settings, **more: Any) -> None:
        self.remote, self.pushes = test.root / "remote", 0
        subprocess.run(["git", "init", "-q", "-b", "master", self.remote], check=True)
        self.push()
        write(test.root / "salt/_modules/site.py", MODULE)
        write(test.root / "salt/_pillar/owners.py", EXTERNAL_PILLAR)
        self.master, self.minions = test.fleet(count, minion, **settings(
            external_auth={"sharedsecret": {"ada": [".*", "@test"]}},
            netapi_enable_clients=["local", "local_async", "runner"], ext_pillar=[{"owners": {}}],
            fileserver_backend=["roots", "gitfs"], gitfs_remotes=[f"file://{self.remote}"],
            reactor=[{"site/*": [str(write(test.root / "reaction.sls", REACTION))]}], **more))
        self.master.run("salt-run", "fileserver.update").check_returncode()
        self.master.run("salt-run", "saltutil.sync_all").check_returncode()
        self.master.run("salt", "*", "saltutil.sync_all").check_returncode()
        self.api = Api(self.master)
        test.addCleanup(test.end, self.api)
        self.start_api()

    def start_api(self) -> None:
        self.api.start()
        wait_for(self.api.is_listening, "salt-api to listen")

    def push(self) -> str:
        """Replaces the remote's one commit, so that the remote does not grow, and gives the new text of salt://word."""
        self.pushes += 1
        word = f"push {self.pushes}"
        write(self.remote / "word", word)
        git = ["git", "-C", str(self.remote), "-c", "user.name=Ops", "-c", "user.email=ops@example.com"]
        subprocess.run([*git, "add", "word"], check=True)
        subprocess.run([*git, "commit", "-qm", word, *(["--amend"] if self.pushes > 1 else [])], check=True)
        return word

    def served(self) -> str:
        return str(self.master.salt("m1", "cp.get_file_str", "salt://word")["m1"])
