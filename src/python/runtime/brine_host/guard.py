"""Limits on the tree's code: on its time and, under `brine check`, on what it may touch.

They are there for mistakes. Code that means to can get round them.
"""

import os
import signal
import sys
from typing import Any, Optional, Tuple

from brine_host import bridge

# The beginnings of the names of Python's audit events, and what to call each.
MACHINE_EVENTS = (
    (("subprocess.Popen", "os.system", "os.exec", "os.fork", "os.posix_spawn", "os.spawn", "pty.spawn"), "a command"),
    (("socket.connect", "socket.bind", "socket.send", "socket.getaddrinfo", "socket.gethostby"), "the network"),
    (("os.remove", "os.rename", "os.mkdir", "os.rmdir", "os.chmod", "os.chown", "os.link", "os.symlink", "os.truncate",
      "os.utime", "os.kill", "os.setxattr", "shutil."), "a change to the machine"),
)
# A bare `except:` in a loop catches them all. Python then ends.
MOST_INTERRUPTIONS = 3


class OutOfTime(BaseException):
    """It is no Exception, so that a loop which catches those cannot go on."""


class Clocks:
    def __init__(self, processor_seconds: float, seconds: Optional[float]) -> None:
        self.interruptions = 0
        self.limits = [(signal.ITIMER_PROF, processor_seconds), (signal.ITIMER_REAL, seconds or 0)]
        self.warn_of(signal.SIGPROF, "it used more than {:g} seconds of the processor (python_timeout)".format(
            processor_seconds))
        if seconds:
            self.warn_of(signal.SIGALRM, "it took more than {:g} seconds (pillar_timeout)".format(seconds))

    def warn_of(self, number: int, message: str) -> None:
        def interrupt(_number: int, frame: Any) -> None:
            # In the middle of a message, the conversation would be lost. The clock rings again a second later.
            if frame is not None and frame.f_code.co_filename == bridge.__file__:
                return
            self.interruptions += 1
            if self.interruptions < MOST_INTERRUPTIONS:
                raise OutOfTime(message)
            place = " at {}:{}".format(frame.f_code.co_filename, frame.f_lineno) if frame else ""
            os.write(bridge.descriptor, "OutOfTime: {}, and went on{}".format(message, place).encode(errors="replace"))
            os._exit(1)

        signal.signal(number, interrupt)

    def run(self, is_running: bool) -> None:
        self.interruptions = 0
        for clock, seconds in self.limits:
            if seconds:
                signal.setitimer(clock, seconds if is_running else 0, 1)


def refuse_machine(event: str, details: Tuple[Any, ...]) -> None:
    if event == "open" and details[2] & (os.O_WRONLY | os.O_RDWR) and details[0] != os.devnull:
        raise bridge.NeedsMachine("writing a file")
    for beginnings, name in MACHINE_EVENTS:
        if event.startswith(beginnings):
            raise bridge.NeedsMachine(name)


def keep_off_machine() -> None:
    if not hasattr(sys, "addaudithook"):
        raise SystemExit("To inspect a tree's Python, python_executable must be 3.8 or later")
    sys.addaudithook(refuse_machine)
