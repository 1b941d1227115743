"""Commands with which a person changes memory."""

import sys
from typing import Literal

from slowwave.cli.options import Common, Level, Sensitivity, Tier, Where, given, own_user, time_of
from slowwave.cli.output import say
from slowwave.client import Json, segment
from slowwave.errors import Usage
from slowwave.records.reasons import EXPLANATIONS


def remember(
    text: str,
    /,
    *,
    where: Where | None = None,
    scope: Level = "user",
    kind: Literal["fact", "preference", "procedure"] | None = None,
    tier: Tier | None = None,
    sensitivity: Sensitivity | None = None,
    expires: str | None = None,
    common: Common | None = None,
) -> None:
    """Write a memory. A procedure waits for review like any other.

    Parameters
    ----------
    scope
        Whom it reaches. A level such as `team` needs its value, as in --team billing.
    expires
        A date, or a span such as 30d.
    """
    common, where = common or Common(), where or Where()
    if surplus := where.fields().keys() - {"user", scope, *["project"] * (scope == "user")}:
        raise Usage(
            f"--{min(surplus)} has no part in the scope `{scope}`. Add --scope {min(surplus)} to share it."
        )
    fields = given(
        user=own_user(where.user), kind=kind, tier=tier, sensitivity=sensitivity, expires_at=time_of(expires)
    )
    result = common.client.post("/memories", where.fields() | fields | {"text": text, "scope": scope})
    common.report(result, _show_result)
    if result["outcome"] == "rejected":
        sys.exit(1)


def _show_result(result: Json) -> None:
    say(
        " ".join(
            filter(
                None, (f"{result['outcome'].capitalize()}.", result["id"], EXPLANATIONS.get(result["reason"]))
            )
        )
    )
    if result["outcome"] == "queued":
        say(f"A reviewer publishes it with `slowwave review approve {result['id']}`.")


def edit(
    id: str,
    text: str | None = None,
    *,
    tier: Tier | None = None,
    sensitivity: Sensitivity | None = None,
    expires: str | None = None,
    common: Common | None = None,
) -> None:
    """Change a memory's text, tier, sensitivity or end date.

    Parameters
    ----------
    expires
        A date, a span such as 30d, or `never`.
    """
    common = common or Common()
    change = given(text=text, tier=tier, sensitivity=sensitivity)
    change |= {"expires_at": None if expires == "never" else time_of(expires)} if expires else {}
    if not change:
        raise Usage("Give a new text, --tier, --sensitivity or --expires.")
    common.report(common.client.request("PATCH", f"/memories/{segment(id)}", change), show_memory)


def confirm(id: str, /, *, common: Common | None = None) -> None:
    """State that a memory holds now. That verifies an episode, clears staleness and undoes a retirement."""
    common = common or Common()
    common.report(common.client.post(f"/memories/{segment(id)}/confirm"), show_memory)


def retire(id: str, /, *, reason: str | None = None, common: Common | None = None) -> None:
    """Take a memory out of use and keep its history. `confirm` brings it back."""
    common = common or Common()
    common.report(common.client.post(f"/memories/{segment(id)}/retire", given(reason=reason)), show_memory)


def settle(id: str, other: str, /, *, keep_both: bool = False, common: Common | None = None) -> None:
    """Decide between two memories that may conflict: the first stays, and the other is superseded."""
    common = common or Common()
    answer = common.client.post(f"/memories/{segment(id)}/settle", {"other": other, "keep_both": keep_both})
    common.report(answer, show_memory)


def forget(id: str, /, *, common: Common | None = None) -> None:
    """Delete a memory for good, with the sentences that it came from."""
    common = common or Common()
    answer = common.client.request("DELETE", f"/memories/{segment(id)}")
    others = ", ".join(other for other in answer["forgotten"] if other != id)
    line = f"Forgotten: {id}" + f", and what rested on the same sentences: {others}" * bool(others)
    common.report(answer, lambda _: say(f"{line}."))


def pause(*, user: str | None = None, common: Common | None = None) -> None:
    """Stop storing and recalling for a user. What they say meanwhile is never stored."""
    common = common or Common()
    answer = common.client.post("/pause", given(user=own_user(user)))
    common.report(answer, lambda _: say(f"Memory is paused for {answer['user']}."))


def resume(*, user: str | None = None, common: Common | None = None) -> None:
    """End a pause."""
    common = common or Common()
    answer = common.client.post("/resume", given(user=own_user(user)))
    common.report(answer, lambda _: say(f"Memory is on for {answer['user']}."))


def show_memory(memory: Json) -> None:
    say(f"{memory['id']} is {memory['status']}, at version {memory['version']}: {memory['text']}")


def show_forgotten(answer: Json) -> None:
    say(f"Forgotten: {', '.join(answer['forgotten']) or 'no memory rested on it alone'}.")
