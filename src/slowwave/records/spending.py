"""The messages by which a worker takes its model calls from the daily cap."""

from pydantic import Field, NonNegativeFloat, PositiveInt

from slowwave.records.base import Name, Record, Strict
from slowwave.records.extraction import Spend

SHORTEST_REPLY = 128
"""A call is refused when a budget leaves fewer tokens than this for its reply."""

TokenPrice = tuple[NonNegativeFloat, NonNegativeFloat] | None
"""The US dollars for one prompt token and for one completion token, if they are known."""


class Call(Strict):
    """A model call that is about to be made."""

    model: Name
    prompt_tokens: int = Field(default=0, ge=0, le=10**9)
    """The most that the prompt can hold."""
    longest_reply: int = Field(default=SHORTEST_REPLY, ge=1, le=10**9)
    shortest_reply: PositiveInt = SHORTEST_REPLY
    """With less room than this, the call is not worth making."""
    price: TokenPrice = None


class Reserving(Strict):
    id: Name
    """Chosen by the worker, so that a request that is sent twice reserves once."""
    run: Name
    call: Call
    backlog: bool = False
    """The call reads sessions that wait, which the server takes up again if it is refused."""


class Permit(Record):
    reply_tokens: int | None = None
    """The limit to put on the reply, or None where the cap sets none."""
    wait: bool = False
    """Nothing is reserved. Ask again, since open calls may give back enough."""
    refused: str | None = None
    """Why the call must not be made."""


class Settling(Strict):
    id: Name | None = None
    """None for a call that needed no reservation, since no cap was set."""
    used: Spend
    answered: bool = False
    """The model replied, so it works."""


class Settled(Record):
    capped: bool
    """A daily cap is set, so the next call must be reserved."""
