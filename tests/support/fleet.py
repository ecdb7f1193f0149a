"""Real masters and minions on loopback, in a scratch folder, for the suites. None of it needs root."""

import contextlib
import glob
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
import unittest
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

BIN = Path(sys.argv[1] if len(sys.argv) > 1 else "build/bin").resolve()
MINION_BIN = Path(os.environ.get("MINION_BIN", BIN)).resolve()
# Long enough for the slowest machine; a test that passes never waits for it.
PATIENCE = 90

Settings = dict[str, Any]
_ports: set[int] = set()


def free_port() -> int:
    """Below the ephemeral range, so that no outgoing connection takes it while its daemon is down."""
    while True:
        port = 20000 + int.from_bytes(os.urandom(2), "big") % 12000
        with socket.socket() as probe, contextlib.suppress(OSError):
            probe.bind(("127.0.0.1", port))
            if port not in _ports:
                _ports.add(port)
                return port


def wait_for(condition: Callable[[], object], what: str) -> Any:
    deadline = time.monotonic() + PATIENCE
    while not (outcome := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"gave up waiting for {what}")
        time.sleep(0.03)
    return outcome


def write(path: Path, text: str) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def lines(path: Path) -> list[str]:
    return path.read_text().splitlines() if path.exists() else []


class Daemon:
    role = ""

    def __init__(self, folder: Path, settings: Settings, programs: Path) -> None:
        self.folder, self.programs = folder, programs
        self.settings: Settings = {"root_dir": str(folder), "sock_dir": "/run", **settings}
        self.environment: dict[str, str] = {}
        self.process: subprocess.Popen[bytes] | None = None

    def start(self) -> None:
        write(self.folder / self.role, json.dumps(self.settings))
        with open(self.folder / "output", "ab") as output:
            self.process = subprocess.Popen(
                [self.programs / f"salt-{self.role}", "-c", self.folder], env=os.environ | self.environment,
                stdin=subprocess.DEVNULL, stdout=output, stderr=output, start_new_session=True)

    def send(self, number: int) -> None:
        assert self.process
        os.killpg(self.process.pid, number)

    def stop(self, number: int = signal.SIGTERM) -> int:
        """Gives the exit status."""
        assert self.process
        if self.process.poll() is None:
            self.send(number)
        return self.process.wait(PATIENCE)

    def output(self) -> str:
        return (self.folder / "output").read_text(errors="replace")


class Master(Daemon):
    role = "master"

    def start(self) -> None:
        super().start()
        wait_for(self.is_listening, "the master to listen")

    def is_listening(self) -> bool:
        assert self.process and self.process.poll() is None, self.output()
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.settings["ret_port"])) == 0

    def spawn(self, program: str, *words: str) -> "subprocess.Popen[str]":
        return subprocess.Popen([self.programs / program, *words, "-c", self.folder], stdin=subprocess.DEVNULL,
                                stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)

    def run(self, program: str, *words: str) -> "subprocess.CompletedProcess[str]":
        return finish(self.spawn(program, *words))

    def data(self, program: str, *words: str) -> Any:
        """None when the command prints no JSON."""
        with contextlib.suppress(json.JSONDecodeError):
            return json.loads(self.run(program, *words, "--out=json").stdout)

    def salt(self, *words: str) -> Any:
        return self.data("salt", "--static", *words)

    def publish(self, *words: str) -> str:
        """The id of a job that is not waited for; empty unless the master acknowledges it."""
        done = self.run("salt", "--async", *words)
        return done.stdout.split()[-1] if done.returncode == 0 else ""

    def returns(self, jid: str) -> dict[str, Any]:
        return self.data("salt-run", "jobs.lookup_jid", jid) or {}

    def await_minions(self, ids: list[str]) -> None:
        ask = ("salt-run", "manage.up", f"tgt={','.join(ids)}", "tgt_type=list", "timeout=1", "gather_job_timeout=1")
        wait_for(lambda: sorted(self.data(*ask) or []) == sorted(ids), f"{ids} to answer")


class Minion(Daemon):
    role = "minion"


def finish(process: "subprocess.Popen[str]") -> "subprocess.CompletedProcess[str]":
    out, err = process.communicate(timeout=PATIENCE)
    return subprocess.CompletedProcess(process.args, process.returncode, out, err)


class FleetTest(unittest.TestCase):
    """Whatever a test starts is ended after it. The commands that a minion runs find its id in $MINION."""

    keys: Path

    @classmethod
    def setUpClass(cls) -> None:
        cls.keys = Path(tempfile.mkdtemp(prefix="keys-"))
        cls.addClassCleanup(shutil.rmtree, cls.keys)
        for name in ("master", "minion"):
            subprocess.run([BIN / "salt-key", "--gen-keys", name, "--gen-keys-dir", cls.keys], check=True)

    def setUp(self) -> None:
        self.root = Path(tempfile.mkdtemp(prefix="fleet-"))
        self.addCleanup(shutil.rmtree, self.root, ignore_errors=True)

    def adopt(self, daemon: Daemon) -> None:
        pki = daemon.folder / "etc/salt/pki" / daemon.role
        pki.mkdir(parents=True, mode=0o700)
        for key in self.keys.glob(f"{daemon.role}.*"):
            shutil.copy(key, pki)
        self.addCleanup(self.end, daemon)

    def end(self, daemon: Daemon) -> None:
        if daemon.process:
            daemon.stop(signal.SIGKILL)
            self.assertNotRegex(daemon.output(), "Sanitizer|runtime error:|terminate called")

    def make_master(self, name: str = "master", programs: Path = BIN, **settings: Any) -> Master:
        master = Master(self.root / name, {
            "interface": "127.0.0.1", "ret_port": free_port(), "publish_port": free_port(), "auto_accept": True,
            "file_roots": {"base": [str(self.root / "salt")]}, "pillar_roots": {"base": [str(self.root / "pillar")]},
            **settings}, programs)
        self.adopt(master)
        return master

    def make_minion(self, name: str, *masters: Master, programs: Path = MINION_BIN, **settings: Any) -> Minion:
        addresses = [f"127.0.0.1:{master.settings['ret_port']}" for master in masters]
        minion = Minion(self.root / name, {
            "id": name, "master": addresses if len(masters) > 1 else addresses[0], "acceptance_wait_time": 1,
            "enable_fqdns_grains": False, **settings}, programs)
        minion.environment["MINION"] = name
        self.adopt(minion)
        return minion

    def fleet(self, count: int, minion: Settings | None = None, **settings: Any) -> tuple[Master, list[Minion]]:
        """A master and the minions m1, m2..., all answering."""
        master = self.make_master(**settings)
        master.start()
        minions = [self.make_minion(f"m{number + 1}", master, **(minion or {})) for number in range(count)]
        start_all(master, minions)
        return master, minions

    def start_postgres(self) -> "Postgres":
        server = Postgres()
        self.addCleanup(server.remove)
        server.start()
        return server


def start_all(master: Master, minions: list[Minion]) -> None:
    for minion in minions:
        minion.start()
    ids = [minion.settings["id"] for minion in minions]
    master.await_minions(ids)
    # One that is connected may still wait for its pillar, which it does before it answers.
    wait_for(lambda: master.salt("-L", ",".join(ids), "test.ping") == dict.fromkeys(ids, True), f"{ids} to be ready")


class Postgres:
    """A throwaway server, on a Unix socket alone. PostgreSQL will not run as root."""

    def __init__(self) -> None:
        found = sorted(glob.glob("/usr/lib/postgresql/*/bin/pg_ctl")) or [shutil.which("pg_ctl") or ""]
        if not found[-1]:
            raise unittest.SkipTest("PostgreSQL is not installed")
        self.control = found[-1]
        self.user = "nobody" if os.geteuid() == 0 else None
        self.folder = Path(tempfile.mkdtemp(prefix="postgres-"))
        if self.user:
            shutil.chown(self.folder, self.user)
        self.connection = f"host={self.folder} user=brine dbname=postgres"
        self.command("initdb", "-o", "--no-sync --auth=trust --username=brine --encoding=UTF8 --locale=C")

    def command(self, *words: str, check: bool = True) -> None:
        subprocess.run([self.control, "-s", "-D", self.folder / "data", *words], user=self.user, cwd="/", check=check,
                       stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)

    def start(self) -> None:
        self.command("start", "-l", str(self.folder / "log"), "-o", f"-k {self.folder} -c listen_addresses=")

    def stop(self, mode: str) -> None:
        self.command("stop", "-m", mode, check=False)

    def remove(self) -> None:
        self.stop("immediate")
        shutil.rmtree(self.folder)


def main() -> NoReturn:
    """Runs a suite's tests, or those named after the folder of programs, and prints the totals."""
    result = unittest.main(argv=[sys.argv[0], *sys.argv[2:]], exit=False).result
    for reason in sorted({reason for _, reason in result.skipped}):
        print(f"Some tests were skipped: {reason}")
    failed, skipped = len(result.failures) + len(result.errors), len(result.skipped)
    print(f"{max(result.testsRun - failed - skipped, 0)} passed, {failed} failed, {skipped} skipped")
    sys.exit(1 if failed else 0)
