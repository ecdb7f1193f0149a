"""State runs, written into a store as release 1 wrote them: as jobs and returns, with no history."""

import contextlib
import importlib
import shutil
import sqlite3
import subprocess
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from fleet import Master, Postgres

msgpack = importlib.import_module("msgpack")
RELEASE = Path(__file__).resolve().parents[1] / "fixtures/release-1/master"
STORE = "var/cache/salt/master/store.sqlite3"
Row = tuple[Any, ...]
States = dict[str, Any]


def state(function: str, label: str, name: str, result: bool | None, changes: States, comment: str = "") -> States:
    module, action = function.split(".")
    return {f"{module}_|-{label}_|-{name}_|-{action}": {
        "__id__": label, "name": name, "result": result, "changes": changes, "comment": comment, "__sls__": "site"}}


def edited(path: str, old: str, new: str, result: bool | None = True, label: str = "") -> States:
    return state("file.managed", label or path, path, result, {"diff": f"--- \n+++ \n@@ -1 +1 @@\n-{old}\n+{new}\n"})


class OldStore:
    """The store of tests/fixtures/release-1 for a master that has yet to start: as it is, or carried to PostgreSQL."""

    def __init__(self, master: Master, server: Postgres | None = None) -> None:
        self.master, self.server, self.jobs = master, server, 0
        shutil.copytree(RELEASE, master.folder, dirs_exist_ok=True)
        if not server:
            return
        master.settings["store_postgres"] = server.connection
        with contextlib.closing(sqlite3.connect(master.folder / STORE)) as old:
            schema = old.execute("SELECT type, name, sql FROM sqlite_master WHERE sql NOT NULL").fetchall()
            self.psql("".join(sql.replace("BLOB", "BYTEA") + ";" for _, _, sql in schema))
            for table in (name for kind, name, _ in schema if kind == "table"):
                self.insert(table, old.execute(f"SELECT * FROM {table}").fetchall())
        (master.folder / STORE).unlink()

    def psql(self, script: str) -> str:
        assert self.server
        return subprocess.run(["psql", "-qAtX", "-v", "ON_ERROR_STOP=1", self.server.connection], input=script,
                              text=True, check=True, stdout=subprocess.PIPE).stdout

    def insert(self, table: str, rows: list[Row]) -> None:
        if self.server:
            lines = ("\t".join("\\\\x" + cell.hex() if isinstance(cell, bytes) else str(cell).replace("\n", "\\n")
                               for cell in row) + "\n" for row in rows)
            self.psql(f"COPY {table} FROM STDIN;\n{''.join(lines)}\\.\n")
        else:
            with contextlib.closing(sqlite3.connect(self.master.folder / STORE)) as store, store:
                store.executemany(f"INSERT INTO {table} VALUES ({', '.join('?' * len(rows[0]))})", rows)

    def accept(self, ids: Iterable[str]) -> None:
        pki = self.master.folder / "etc/salt/pki/master"
        key = (pki / "master.pub").read_text()
        if self.server:
            return self.insert("minion_keys", [(minion, "minions", key) for minion in ids])
        for minion in ids:
            (pki / "minions" / minion).write_text(key)

    def add_job(self, returns: dict[str, Any], *arguments: str, user: str = "root", age: int = 0) -> str:
        """A `state.apply` of `age` seconds ago. Gives its id."""
        self.jobs += 1
        when = int(time.time()) - age
        jid = time.strftime("%Y%m%d%H%M%S", time.gmtime(when)) + f"{self.jobs:06}"
        job = {"fun": "state.apply", "arg": arguments, "tgt": "*", "tgt_type": "glob", "user": user, "jid": jid}
        self.insert("jobs", [(jid, when, msgpack.packb(job), msgpack.packb(sorted(returns)))])
        self.insert("returns", [(jid, minion, when, msgpack.packb(
            {"return": value, "jid": jid, "id": minion, "fun": "state.apply", "fun_args": arguments}))
            for minion, value in returns.items()])
        return jid

    def announce(self, jid: str, minion: str) -> None:
        """What a master of that release tells the others once it has stored a return."""
        notice = msgpack.packb({"jid": jid, "id": minion, "kind": "return", "origin": "an older master"})
        self.psql(f"BEGIN; SELECT pg_advisory_xact_lock(x'6272696e65'::bigint); INSERT INTO notices SELECT "
                  f"COALESCE(MAX(number), 0) + 1, {int(time.time())}, '\\x{notice.hex()}' FROM notices; "
                  "NOTIFY brine; COMMIT")
