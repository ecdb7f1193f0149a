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
        super().__init__("{} Additional info follows:\n\n{}".format(message, info) if info else message)


class SaltInvocationError(SaltException, TypeError):
    pass


class ArgumentValueError(CommandExecutionError):
    pass


class CheckError(CommandExecutionError):
    pass


class SaltClientError(SaltException):
    pass


class SaltRenderError(SaltException):
    pass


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


class SaltSystemExit(SystemExit):
    pass
