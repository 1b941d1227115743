"""Errors that a user can act on. The message names the cause; interfaces show it without a traceback."""


class SlowwaveError(Exception):
    http_status = 500


class Invalid(SlowwaveError):
    """The input or the configuration is wrong."""

    http_status = 422


class Unauthenticated(SlowwaveError):
    http_status = 401


class Denied(SlowwaveError):
    http_status = 403


class NotFound(SlowwaveError):
    http_status = 404


class Conflict(SlowwaveError):
    """The record changed since the caller saw it, or is in no state for this operation."""

    http_status = 409


class TooLarge(SlowwaveError):
    http_status = 413


class TooMany(SlowwaveError):
    http_status = 429


class Unavailable(SlowwaveError):
    """The server, the disk or a service cannot be used just now."""

    http_status = 503


class Unreachable(Unavailable):
    """No server answers."""


class ModelUnusable(Unavailable):
    """No call to this model can succeed, as with a wrong key or name, so the run stops."""


class Usage(Invalid):
    """A command's options do not fit together."""


def is_unexpected(error: Exception) -> bool:
    """Return whether this is a bug in Slowwave, which belongs in the log with its traceback."""
    return not isinstance(error, SlowwaveError | OSError)
