"""Brine shows the message of one of these as it is, without a traceback."""

from typing import Any


class SaltException(Exception):
    def __init__(self, message: Any = "") -> None:
        super().__init__(message)
        self.message = self.strerror = str(message)


class CommandExecutionError(SaltException):
    def __init__(self, message: Any = "", info: Any = None) -> None:
        self.error, self.info = str(message), info
        self.strerror_without_changes = self.error
        stop = "" if self.error.endswith((".", "?", "!")) else "."
        super().__init__("{}{} Additional info follows:\n\n{}".format(message, stop, info) if info else message)


class SaltInvocationError(SaltException, TypeError):
    pass


class ArgumentValueError(CommandExecutionError):
    pass


class CheckError(CommandExecutionError):
    pass


class SaltClientError(SaltException):
    pass


class SaltRenderError(SaltException):
    def __init__(self, message: Any = "", line_num: Any = None, buf: str = "", **_details: Any) -> None:
        self.error, self.line_num, self.buffer = message, line_num, buf
        super().__init__("{}; line {}".format(message, line_num) if line_num and buf else message)


class SaltRunnerError(SaltException):
    pass


class SaltConfigurationError(SaltException):
    pass


class SaltCloudConfigError(SaltException):
    pass


class SaltReqTimeoutError(SaltException):
    pass


class CommandNotFoundError(SaltException):
    pass


class MinionError(SaltException):
    pass


class AuthenticationError(SaltException):
    pass


class TimeoutError(SaltException):
    pass


class InvalidConfigError(CommandExecutionError):
    pass


class SaltMasterError(SaltException):
    pass


class SaltCacheError(SaltException):
    pass


class SaltWheelError(SaltException):
    pass


class TemplateError(SaltException):
    pass


class TimedProcTimeoutError(SaltException):
    pass


class FileLockError(SaltException):
    pass


class AuthorizationError(SaltException):
    pass


class SaltSystemExit(SystemExit):
    pass
