"""The logs of the server and the workers: text, or JSON lines that hold none of users' text.

An error's message may quote a session, and so may whatever a library logs. So a JSON line takes only what is
known to be safe: a format string of our own, numbers, `Public` values, and the type and place of an error.
"""

import json
import logging
import os
import sys
import threading
import traceback
import warnings
from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path

from slowwave.errors import Invalid, ModelUnusable, TooMany, Unauthenticated, Unreachable
from slowwave.runtime.config import load_config
from slowwave.runtime.home import Home

FORMAT = "SLOWWAVE_LOG_FORMAT"
_WITHHELD = "[withheld]"
_QUOTE_NOTHING = (ModelUnusable, TooMany, Unauthenticated, Unreachable)
_JSON_IN_LIBRARIES = {
    "LITELLM_LOG": "CRITICAL",  # Silences its own handler. Its records still reach ours.
    "PREFECT_LOGGING_COLORS": "false",
    "PREFECT_LOGGING_FORMATTERS_JSON_CLASS": f"{__name__}.JsonFormatter",
    "PREFECT_LOGGING_HANDLERS_CONSOLE_FORMATTER": "json",
    "PREFECT_LOGGING_HANDLERS_DEBUG_FORMATTER": "json",
}

log = logging.getLogger(__name__)


class Public(str):
    """An argument of a log message that holds no user's text, so that JSON logs show it."""


class JsonFormatter(logging.Formatter):
    """Formats a record as one JSON object. Our own can add to it with `extra={"fields": {...}}`."""

    def __init__(self, *_: object) -> None:
        """Ignore the arguments, which Prefect's logging.yml means for its own formatter."""
        super().__init__()

    def format(self, record: logging.LogRecord) -> str:
        line: dict[str, object] = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": _message(record),
        }
        if record.name.startswith("slowwave"):
            line |= getattr(record, "fields", {})
        if record.levelno >= logging.WARNING:
            line["at"] = f"{record.filename}:{record.lineno}"
        if flow_run := getattr(record, "flow_run_id", None):
            line["flow_run"] = str(flow_run)
        if record.exc_info and (error := record.exc_info[1]):
            line |= {"error": _shown(error), "stack": _stack(error)}
        return json.dumps(line)


def _message(record: logging.LogRecord) -> str:
    package = record.name.partition(".")[0]
    if package == "prefect":  # The flows give it only ids and counts.
        return record.getMessage()
    # Other libraries build their messages from values. So does uvicorn, when it passes on a traceback.
    if package not in ("slowwave", "uvicorn") or "\n" in (template := str(record.msg).strip()):
        return _WITHHELD
    if isinstance(record.args, tuple) and record.args:
        return template % tuple(map(_shown, record.args))
    return template


def _shown(value: object) -> object:
    if isinstance(value, int | float | Public):
        return value
    if isinstance(value, _QUOTE_NOTHING):
        return f"{type(value).__name__}: {value}"
    if isinstance(value, OSError) and value.errno:
        return f"{type(value).__name__}: {os.strerror(value.errno)}"
    if isinstance(value, BaseException):
        return " at ".join([type(value).__name__, *_stack(value)[-1:]])
    return _WITHHELD


def _stack(error: BaseException) -> list[str]:
    frames = traceback.extract_tb(error.__traceback__)
    return [f"{Path(frame.filename).name}:{frame.lineno} in {frame.name}" for frame in frames]


def is_json() -> bool:
    return os.environ.get(FORMAT) == "json"


def library_settings() -> Mapping[str, str]:
    """Return the environment variables that make Prefect and LiteLLM log as this process does."""
    return _JSON_IN_LIBRARIES if is_json() else {}


def configure_logs(home: Home) -> None:
    """Log to standard error as the environment or else the settings say, here and in child processes."""
    chosen = os.environ.get(FORMAT) or load_config(home.config).logs.format
    if chosen not in ("text", "json"):
        raise Invalid(f"{FORMAT} is {chosen!r}. It can be text or json.")
    os.environ[FORMAT] = chosen
    if not is_json():
        logging.basicConfig(format="%(asctime)s %(message)s")
        return
    os.environ.update(library_settings())
    handler = logging.StreamHandler()
    handler.setFormatter(JsonFormatter())
    logging.basicConfig(handlers=[handler], force=True)
    logging.getLogger("slowwave").setLevel(logging.INFO)
    warnings.showwarning = lambda message, category, filename, lineno, *_: log.warning(
        "%s at %s:%d", Public(category.__name__), Public(Path(filename).name), lineno
    )
    sys.excepthook = lambda _, error, __: _uncaught(error)
    threading.excepthook = lambda raised: _uncaught(raised.exc_value)
    sys.unraisablehook = lambda raised: _uncaught(raised.exc_value)


def _uncaught(error: BaseException | None) -> None:
    log.error("An error was not caught.", exc_info=error)
