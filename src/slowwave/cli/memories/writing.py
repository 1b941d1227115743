"""Commands with which a person changes memory."""

import sys
from dataclasses import replace
from typing import Literal, cast

from slowwave.cli.options import Common, Where, metadata_of, own_user, project_of, time_of
from slowwave.cli.output import at_terminal, say, scope_of, show_memory, warn
from slowwave.client import Json
from slowwave.client.api import NoteFields, RecordFields
from slowwave.errors import Usage
from slowwave.records.enums import Kind, Level, Sensitivity, Tier
from slowwave.records.reasons import EXPLANATIONS
from slowwave.runtime.home import login_name


def remember(
    text: str,
    /,
    *,
    where: Where = Where(),
    scope: Level = Level.USER,
    kind: Literal[Kind.FACT, Kind.PREFERENCE, Kind.PROCEDURE] | None = None,
    tier: Tier | None = None,
    sensitivity: Sensitivity | None = None,
    expires: str | None = None,
    common: Common = Common(),
) -> None:
    """Write a memory. A rule waits for review, unless the local operator types it for themselves on a terminal.

    Parameters
    ----------
    scope
        Whom it reaches. A level such as `team` needs its value, as in --team billing.
    expires
        A date, or a span such as 30d.
    """
    # The user is the writer, whatever the scope.
    context = replace(where, user=None).for_scope(scope)
    context["user"] = own_user(where.user)
    fields = cast(
        NoteFields, {**context, "scope": scope, "kind": kind, "tier": tier, "sensitivity": sensitivity}
    )
    fields["expires_at"] = time_of(expires)
    if at_terminal() and common.client.is_local_operator and context["user"] == login_name():
        result = common.client.remember_typed(text, project_of("."), **fields)
        if result["outcome"] == "published" and not common.json:
            where_held = scope_of(common.client.memory(result["id"])["scope"])
            warn(f"It holds for {where_held}. Undo it with `slowwave forget {result['id']}`.")
    else:
        result = common.client.remember(text, **fields)
    _report(common, result)


def record(
    text: str,
    /,
    *,
    where: Where = Where(),
    scope: Level = Level.USER,
    kind: Kind = Kind.FACT,
    metadata: list[str] | None = None,
    at: str | None = None,
    sensitivity: Sensitivity | None = None,
    expires: str | None = None,
    replaces: str | None = None,
    common: Common = Common(),
) -> None:
    """Record an outcome or a fact in a backend's own name. Its key, in SLOWWAVE_KEY, needs a `recorder` grant.

    Parameters
    ----------
    scope
        Whom it reaches. A level such as `team` needs its value, as in --team billing.
    kind
        An outcome is an episode.
    metadata
        KEY=VALUE, which `recall` and `list` can filter on. Give it once for each pair.
    at
        When it happened or became true. Default: now.
    expires
        A date, or a span such as 30d.
    replaces
        The id of an earlier record of yours, which this one supersedes.
    """
    fields = cast(RecordFields, {**replace(where, user=None).for_scope(scope), "scope": scope, "kind": kind})
    fields["user"] = own_user(where.user) if scope is Level.USER else where.user
    fields |= {"at": time_of(at, ahead=False), "expires_at": time_of(expires), "replaces": replaces}
    fields |= {"metadata": metadata_of(metadata), "sensitivity": sensitivity}
    _report(common, common.client.record(text, **fields))


def _report(common: Common, result: Json) -> None:
    """Print what became of a new memory, and exit with 1 if it was rejected."""
    common.report(result, _show_result)
    if result["outcome"] == "rejected":
        sys.exit(1)


def _show_result(result: Json) -> None:
    parts = f"{result['outcome'].capitalize()}.", result["id"], EXPLANATIONS.get(result["reason"])
    say(" ".join(filter(None, parts)))
    if result["outcome"] == "queued":
        say(f"A reviewer publishes it with `slowwave review approve {result['id']}`.")


def edit(
    id: str,
    text: str | None = None,
    *,
    tier: Tier | None = None,
    sensitivity: Sensitivity | None = None,
    expires: str | None = None,
    common: Common = Common(),
) -> None:
    """Change a memory's text, tier, sensitivity or end date.

    Parameters
    ----------
    expires
        A date, a span such as 30d, or `never`.
    """
    if text is None and not (tier or sensitivity or expires):
        raise Usage("Give a new text, --tier, --sensitivity or --expires.")
    never = expires == "never"
    end = None if never else time_of(expires or None)
    memory = common.client.edit(
        id, text=text, tier=tier, sensitivity=sensitivity, expires_at=end, never_expires=never
    )
    common.report(memory, show_memory)


def confirm(id: str, /, *, common: Common = Common()) -> None:
    """State that a memory holds now. That verifies an episode, clears staleness and undoes a retirement."""
    common.report(common.client.confirm(id), show_memory)


def retire(id: str, /, *, reason: str | None = None, common: Common = Common()) -> None:
    """Take a memory out of use and keep its history. `confirm` brings it back."""
    common.report(common.client.retire(id, reason), show_memory)


def settle(id: str, other: str, /, *, keep_both: bool = False, common: Common = Common()) -> None:
    """Decide between two memories that may conflict: the first stays, and the other is superseded."""
    common.report(common.client.settle(id, other, keep_both=keep_both), show_memory)


def forget(id: str, /, *, common: Common = Common()) -> None:
    """Delete a memory for good, with the sentences that it came from."""
    answer = common.client.forget(id)
    others = ", ".join(other for other in answer["forgotten"] if other != id)
    also = f", and what rested on the same sentences: {others}" if others else ""
    common.report(answer, lambda _: say(f"Forgotten: {id}{also}."))


def pause(*, user: str | None = None, common: Common = Common()) -> None:
    """Stop storing and recalling for a user. What they say meanwhile is never stored."""
    answer = common.client.pause(own_user(user))
    common.report(answer, lambda _: say(f"Memory is paused for {answer['user']}."))


def resume(*, user: str | None = None, common: Common = Common()) -> None:
    """End a pause."""
    answer = common.client.resume(own_user(user))
    common.report(answer, lambda _: say(f"Memory is on for {answer['user']}."))
