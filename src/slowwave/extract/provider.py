"""LiteLLM, loaded late, and what its errors mean. Their text may quote a prompt or key, so it stops here."""

import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from email.utils import mktime_tz, parsedate_tz
from functools import cache
from types import ModuleType

from slowwave.errors import ModelUnusable

LONGEST_WAIT = 120
"""Seconds. When a provider asks for more, the call fails and a later run tries again."""

_OPENING = 400
"""How much of an error is read. Further on it may echo the prompt, whose words must not pass for a cause."""
_NO_KEY = re.compile(r"missing credentials|missing \w+ api key|locate credentials|credentials were not", re.I)
_WRONG_KEY = re.compile(r"api key not valid|(?:invalid|incorrect)[ _](?:x-)?api[ _-]key", re.I)
_NO_CREDIT = re.compile(r"insufficient_quota|credit balance is too low", re.I)
_NO_MODEL = re.compile(
    r"invalid model|unknown model|not a valid model|model_not_found|model \S+ (?:does not exist|not found)",
    re.I,
)
_TOO_LONG = re.compile(
    r"context[ _](?:length|window|size)|too many tokens|(?:prompt|input) is too long", re.I
)


class Failure(Exception):
    """A call that brought no usable reply. The message is ours, and safe to store."""


class Transient(Failure):
    def __init__(self, cause: str, retry_after: float | None = None) -> None:
        super().__init__(cause)
        self.retry_after = retry_after


class Outage(Transient):
    """The provider did no work."""


class Unreachable(Outage):
    pass


class BadReply(Failure):
    """What was asked may be to blame, so a part of it may fare better."""


class TooLong(BadReply):
    """The prompt or the reply does not fit."""


class Rejected(Failure):
    def __init__(self, status: int, parameter: str | None, sent: bool) -> None:
        super().__init__(f"the provider rejected the request (HTTP {status})")
        self.parameter = parameter
        self.sent = sent
        """False when LiteLLM knew that the provider would reject it."""


@cache
def library() -> ModuleType:
    import litellm

    litellm.suppress_debug_info = True
    litellm.disable_hf_tokenizer_download = True
    return litellm


def price(model: str) -> tuple[float, float] | None:
    """US dollars for one prompt token and for one completion token, where LiteLLM's table has them."""
    table = library().model_cost
    entry = table.get(model) or table.get(model.partition("/")[2]) or {}
    if entry.get("input_cost_per_token") is None:
        return None
    return entry["input_cost_per_token"], entry.get("output_cost_per_token") or 0.0


@contextmanager
def explained(model: str) -> Iterator[None]:
    """Turns LiteLLM's errors into a `Failure`, or into `ModelUnusable` when no call can succeed."""
    from openai import OpenAIError  # The base of every error that LiteLLM raises.

    try:
        yield
    except OpenAIError as error:
        status = getattr(error, "status_code", None) or 500
        if cause := _unusable(status, str(error)[:_OPENING]):
            raise ModelUnusable(f"Cannot use the model {model}: {cause}.") from None
        raise _failure(status, error) from None


def pause(failure: Failure, attempt: int) -> float:
    """Seconds to wait before the next try."""
    if not isinstance(failure, Transient):
        return 0
    return min(0.5 * 2.0**attempt, 30) if failure.retry_after is None else failure.retry_after


def _unusable(status: int, message: str) -> str | None:
    if "LLM Provider NOT provided" in message:
        return "the model name has no known provider; write it as provider/model, such as openai/NAME"
    if _NO_KEY.search(message):
        return "its credentials are missing; set the provider's API key variable, such as OPENAI_API_KEY"
    if "'ascii' codec can't encode" in message:
        return "the API key holds a character that no key can hold"
    if "No module named" in message:
        return (
            "its provider needs a Python package that is not installed; see LiteLLM's page on that provider"
        )
    if status == 401 or _WRONG_KEY.search(message):
        return f"authentication failed (HTTP {status}); check the API key"
    if status == 403:
        return "the API key is not allowed to use it (HTTP 403)"
    if status == 402 or _NO_CREDIT.search(message):
        return f"the account has no credit left (HTTP {status})"
    if status == 404 or _NO_MODEL.search(message):
        return f"the provider knows no such model (HTTP {status}); check its name and the API base"
    return None


def _failure(status: int, error: Exception) -> Failure:
    message = str(error)[:_OPENING]
    if status == 429:
        return Outage("the provider's rate limit was reached (HTTP 429)", _retry_after(error))
    if isinstance(error, library().ContentPolicyViolationError):
        return BadReply("the provider's content filter refused the text")
    if status == 413 or isinstance(error, library().ContextWindowExceededError) or _TOO_LONG.search(message):
        return TooLong("the text does not fit the model's context window")
    if status == 408:
        return Transient("the call timed out")
    if isinstance(error, library().APIConnectionError) or re.search("Connection (?:error|refused)", message):
        return Unreachable("the connection to the provider failed; check the API base and the network")
    if (status >= 500 or status == 409) and not re.search("response_format|json_schema", message):
        return Outage(f"the provider had an error (HTTP {status})", _retry_after(error))
    parameter = next((name for name in ("temperature", "max_tokens") if name in message), None)
    return Rejected(status, parameter, sent=not isinstance(error, library().UnsupportedParamsError))


def _retry_after(error: Exception) -> float | None:
    """The header holds seconds or a date."""
    header = (getattr(error, "litellm_response_headers", None) or {}).get("retry-after", "")
    if re.fullmatch(r"\d+(?:\.\d+)?", header):
        return float(header)
    date = parsedate_tz(header)
    return max(0, mktime_tz(date) - time.time()) if date else None
