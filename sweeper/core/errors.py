"""Errors that reach a person. Each message is one line: the file, the cause and the fix."""


class SweeperError(Exception):
    """Something that a person can put right."""


class UsageError(SweeperError):
    """A bad flag or config. Nothing was swept."""


class ConfigError(UsageError):
    """A fault in the config that shows only once rules and parsers are loaded. The command adds the file's name."""


class StateError(SweeperError):
    """The state directory cannot be used."""


class SourceError(SweeperError):
    """One file of a source cannot be read. The sweep goes on without it."""


def first_line(error: BaseException) -> str:
    """Returns the gist of a library's error, which may run to many lines."""
    text = error.strerror if isinstance(error, OSError) and error.strerror else str(error)
    return text.strip().partition("\n")[0] or type(error).__name__
