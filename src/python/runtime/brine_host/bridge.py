"""The conversation with Brine: its requests, and the questions that are put to it meanwhile."""

import errno
import marshal
import os
import sys
import threading
from typing import Any, Callable, Dict, List, Optional, Tuple

from brine_host import values

FRAME_MARK = b"\x01"
HEAD_SIZE = 5
HOST_FOLDER = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
LIBRARY_MARKS = (os.path.dirname(os.__file__) + "/", "/site-packages/", "/dist-packages/", "/salt/loader/")

descriptor = -1
owner = os.getpid()
is_fallback = False
is_inspecting = False
operations: Dict[str, Callable[..., Any]] = {}
# Each is told the names of what is outdated: opts, grains, pillar, names, code or machine.
listeners: List[Callable[[List[str]], None]] = []
# The tree's threads may ask questions too, but only one at a time, and only while Brine waits for an answer.
turn = threading.RLock()


class NeedsMachine(BaseException):
    """Under `brine check`: the code would have asked or changed the machine. It is not for the code to catch."""


def read_exactly(count: int) -> Optional[bytes]:
    pieces = []
    while count > 0:
        piece = os.read(descriptor, count)
        if not piece:
            return None
        pieces.append(piece)
        count -= len(piece)
    return b"".join(pieces)


def receive() -> Optional[bytes]:
    """None when Brine has gone."""
    head = read_exactly(HEAD_SIZE)
    return None if head is None else read_exactly(int.from_bytes(head[1:], "little"))


def send(message: bytes) -> None:
    if os.getpid() != owner:
        os._exit(0)  # a fork of the tree's code has returned to where only its parent may go on
    rest = memoryview(FRAME_MARK + len(message).to_bytes(4, "little") + message)
    while rest:
        rest = rest[os.write(descriptor, rest):]


def unpack(message: bytes) -> Tuple[str, List[Any]]:
    operation, outdated, details = marshal.loads(message)
    for listener in listeners if outdated else ():
        listener(outdated)
    return operation, values.loads(details)


def is_salt_error(error: BaseException) -> bool:
    return any(base.__name__ == "SaltException" for base in type(error).__mro__)


def describe(error: BaseException) -> Tuple[str, List[Tuple[str, int, str]]]:
    """The message, and the frames of the author's code, the innermost first."""
    if is_salt_error(error):
        return str(error), []  # it was raised to be read as it is
    frames = []
    step = error.__traceback__
    while step is not None:
        code = step.tb_frame.f_code
        if not code.co_filename.startswith((HOST_FOLDER, "<frozen")):
            frames.append((code.co_filename, step.tb_lineno, code.co_name))
        step = step.tb_next
    # What went wrong inside a library is shown where the author called it.
    frames = [frame for frame in frames if not any(mark in frame[0] for mark in LIBRARY_MARKS)] or frames
    if isinstance(error, SyntaxError) and error.filename:
        frames.append((error.filename, error.lineno or 1, ""))
    frames = getattr(error, "template_frames", frames)
    most_frames = 20
    return "{}: {}".format(type(error).__name__, error), frames[::-1][:most_frames]


def carry_out(operation: str, details: List[Any]) -> bytes:
    try:
        return values.dumps(("return", operations[operation](*details)))
    except NeedsMachine as needed:
        return values.dumps(("machine", str(needed)))
    except BaseException as error:  # also sys.exit(), which must end only this call
        values.objects.append(error)
        kept = (..., len(values.objects) - 1, type(error).__name__, "", "", True)
        return values.dumps(("raise", kept) + describe(error))
    finally:
        flush_output()


def flush_output() -> None:
    try:
        sys.stdout.flush()
    except (OSError, ValueError, AttributeError):
        pass  # the code has closed it, or put something else in its place


def ask(*question: Any) -> Any:
    """Has Brine do something, and serves whatever that leads it to request."""
    if os.getpid() != owner:
        raise RuntimeError("Only the process that Brine started can call it, and not a fork of that")
    message = values.dumps(question)
    with turn:
        while True:
            send(message)
            received = receive()
            if received is None:
                os._exit(1)
            operation, details = unpack(received)
            if operation == "return":
                return details[0]
            if operation == "machine":
                raise NeedsMachine(details[0])
            if operation == "raise":
                raise details[1] if isinstance(details[1], BaseException) else error_of_brine(details[0])
            if operation == "refuse":
                raise TypeError(details[0])
            message = carry_out(operation, details)


def error_of_brine(message: str) -> Exception:
    """Where the system refused something, Salt's functions raise either of two classes, so this is of both."""
    from salt.exceptions import CommandExecutionError

    for number in (errno.ENOENT, errno.EACCES, errno.EPERM, errno.EEXIST, errno.EISDIR, errno.ENOTDIR):
        if message.endswith(os.strerror(number)):
            of_system = type(OSError(number, ""))
            both = type(of_system.__name__, (CommandExecutionError, of_system), {"__str__": lambda _: message})
            error: OSError = both(message)
            error.errno = number
            return error
    return CommandExecutionError(message)
