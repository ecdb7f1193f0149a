"""Starting up, and serving Brine's requests until it has none."""

import atexit
import faulthandler
import logging
import os
import signal
import sys
from typing import Any, Dict, List

from brine_host import bridge, guard, package, tree, values

SALT_LEVELS = {"profile": 15, "trace": 5, "garbage": 1}


class LogToBrine(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        named = ((logging.ERROR, "error"), (logging.WARNING, "warning"), (logging.INFO, "info"), (0, "debug"))
        try:
            text = self.format(record)
        except Exception:
            text = "{!r} % {!r}".format(record.msg, record.args)
        if os.getpid() == bridge.owner:
            bridge.ask("log", next(name for least, name in named if record.levelno >= least), text)

    def createLock(self) -> None:
        self.lock = None  # bridge.turn is the lock, and a second could deadlock with it


def log_at(level: int) -> Any:
    return lambda self, message, *args, **kwargs: self.log(level, message, *args, **kwargs)


def start_logging(logs_debug: bool) -> None:
    for name, level in SALT_LEVELS.items():
        setattr(logging.Logger, name, log_at(level))
        setattr(logging, name.upper(), level)
    logging.root.addHandler(LogToBrine())
    logging.root.setLevel(logging.DEBUG if logs_debug else logging.INFO)


def take_connection() -> None:
    """It arrives as standard input, where the tree's code and its children could read from it."""
    bridge.descriptor = os.dup(0)
    null = os.open(os.devnull, os.O_RDONLY)
    os.dup2(null, 0)
    os.close(null)
    faulthandler.enable(bridge.descriptor)
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def compile_own_files(folder: str) -> None:
    """Once, because nothing is compiled into files afterwards: that would litter the roots."""
    mark = os.path.join(folder, "compiled-" + str(sys.implementation.cache_tag))
    if not os.path.exists(mark):
        import compileall

        compileall.compile_dir(folder, quiet=2)
        open(mark, "w").close()


def serve(greeting: Dict[str, Any]) -> None:
    """Until the connection closes, or an empty message ends the turn."""
    start_logging(greeting["logs_debug"])
    clocks = guard.Clocks(greeting["processor_seconds"], greeting["seconds"])
    bridge.is_inspecting = greeting["is_inspecting"]
    # Of an installed Salt only the names are asked then, and it cannot be loaded without running commands.
    if bridge.is_inspecting and not bridge.is_fallback:
        guard.keep_off_machine()
    bridge.turn.acquire()
    for message in iter(bridge.receive, None):
        if not message:
            break
        request = bridge.unpack(message)
        bridge.turn.release()
        clocks.run(True)
        answer = bridge.carry_out(*request)
        clocks.run(False)
        bridge.turn.acquire()
        bridge.send(answer)
    logging.root.handlers.clear()
    atexit._run_exitfuncs()
    bridge.flush_output()


def end_likewise(status: int) -> None:
    """Brine learns how a fork ended from how this process does."""
    if os.WIFSIGNALED(status):
        faulthandler.disable()
        os.kill(os.getpid(), os.WTERMSIG(status))
    os._exit(os.WEXITSTATUS(status) or 1)


def serve_turns() -> None:
    """Each turn has a fork of its own, so that nothing stays for the next. An empty message says that it ended well."""
    ended_well = 75
    for greeting in iter(bridge.receive, None):
        child = os.fork()
        if child == 0:
            bridge.owner = os.getpid()
            if "random" in sys.modules:
                sys.modules["random"].seed()  # Python 3.6 would give every fork the same numbers
            serve(values.loads(greeting))
            os._exit(ended_well)
        status = os.waitpid(child, 0)[1]
        if os.WIFSIGNALED(status) or os.WEXITSTATUS(status) != ended_well:
            end_likewise(status)
        try:
            bridge.send(b"")
        except BrokenPipeError:
            return


def main(words: List[str], folder: str) -> None:
    take_connection()
    if "scratch" not in words:
        compile_own_files(folder)
    sys.dont_write_bytecode = True
    bridge.operations["object"] = values.act_on
    if "fallback" in words:
        from brine_host import fallback

        fallback.offer(preloads="pool" in words)
    else:
        package.install()
        tree.offer()
    if "pool" in words:
        serve_turns()
        if "scratch" in words:  # Brine has gone, and leaves without a word to those that wait
            import shutil

            shutil.rmtree(folder, ignore_errors=True)
    else:
        serve(values.loads(bridge.receive() or b""))
    os._exit(0)  # without waiting for the threads that the tree's code may have left
