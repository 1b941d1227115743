"""The review queue on the command line."""

import sys
from itertools import islice
from typing import Literal

from cyclopts import App

from slowwave.cli.options import Common, Count, Level, Sensitivity, Tier, Where, given
from slowwave.cli.output import plural, scope_of, table, warn
from slowwave.cli.reading import why
from slowwave.cli.writing import show_memory
from slowwave.client import Json, segment
from slowwave.errors import Conflict, Denied, NotFound, Usage

app = App(name="review", version_flags=[])
app.command(why, name="show", help="Show a proposal with its evidence, and what it would replace.")


@app.command(name="list")
def list_proposals(
    *,
    status: Literal["pending", "deferred", "rejected", "tentative"] = "pending",
    customers: bool = False,
    limit: Count | None = None,
    common: Common | None = None,
) -> None:
    """List proposals, best supported first.

    Parameters
    ----------
    customers
        The proposals of customers, in place of the staff's.
    """
    common = common or Common()
    pages = common.client.pages("/proposals", "proposals", status=status, customers=customers, limit=1000)
    proposals = list(islice(pages, limit))
    rows = (
        (p["id"], p["held"], plural(p["support"], "session"), scope_of(p["scope"]), p["text"])
        for p in proposals
    )
    common.report({"proposals": proposals}, lambda _: table(rows, f"No proposal is {status}."))


@app.command
def approve(
    *ids: str,
    text: str | None = None,
    scope: Level | None = None,
    where: Where | None = None,
    name: str | None = None,
    tier: Tier | None = None,
    sensitivity: Sensitivity | None = None,
    version: int | None = None,
    common: Common | None = None,
) -> None:
    """Publish proposals.

    Parameters
    ----------
    text
        Publish this text instead.
    scope
        Publish it in another scope. A level such as `team` needs its value, as in --team billing.
    name
        The skill's name, for a procedure.
    version
        The version that you saw. The decision is refused if there is a newer one.
    """
    values = (where or Where()).fields()
    if values and not scope:
        raise Usage(f"--{next(iter(values))} needs --scope.")
    if len(ids) > 1 and (text or name or version):
        raise Usage("--text, --name and --version are for one proposal.")
    place = values | {"scope": scope} if scope else None
    body = given(text=text, place=place, name=name, tier=tier, sensitivity=sensitivity, version=version)
    _decide("approve", ids, body, common or Common())


@app.command
def reject(*ids: str, reason: str, version: int | None = None, common: Common | None = None) -> None:
    """Turn proposals down. They do not return to the queue."""
    _decide("reject", ids, given(reason=reason, version=version), common or Common())


@app.command
def defer(*ids: str, version: int | None = None, common: Common | None = None) -> None:
    """Put proposals aside for later."""
    _decide("defer", ids, given(version=version), common or Common())


@app.command
def reopen(*ids: str, version: int | None = None, common: Common | None = None) -> None:
    """Return rejected or deferred proposals to the queue."""
    _decide("reopen", ids, given(version=version), common or Common())


def _decide(action: str, ids: tuple[str, ...], body: Json, common: Common) -> None:
    if not ids:
        raise Usage("Name a proposal. `slowwave review list` shows their ids.")
    decided, refused = [], {}
    for id in ids:
        try:
            decided.append(common.client.post(f"/proposals/{segment(id)}/{action}", body))
        except (Conflict, Denied, NotFound) as error:
            refused[id] = str(error)
            warn(f"Error: {id}: {error}")
    common.report({"memories": decided, "refused": refused}, lambda _: _show_all(decided))
    if refused:
        sys.exit(1)


def _show_all(memories: list[Json]) -> None:
    for memory in memories:
        show_memory(memory)
