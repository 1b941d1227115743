"""Commands for the audit log."""

import re
import sys

from cyclopts import App

from slowwave.cli.options import Common, Count, time_of
from slowwave.cli.output import first_of, say, table
from slowwave.client import Json
from slowwave.errors import Usage

app = App(name="audit")


@app.default
def entries(
    *,
    actor: str | None = None,
    memory: str | None = None,
    user: str | None = None,
    reads: bool = False,
    since: str | None = None,
    until: str | None = None,
    before: Count | None = None,
    limit: Count = 100,
    common: Common = Common(),
) -> None:
    """List the tenant's audit entries, newest first.

    Parameters
    ----------
    actor
        A name, or kind and name as in user:ana.
    memory
        Only entries that name this memory's id.
    user
        Only entries that name this person's own memories or sessions.
    reads
        Only entries in which something was read.
    since
        A date, a time, or a span back from now such as 7d.
    before
        Only entries with a lower number, for the next page.
    """
    since, until = time_of(since, ahead=False), time_of(until, ahead=False)
    found = common.client.audit_entries(
        actor=actor,
        memory=memory,
        user=user,
        reads=reads,
        since=since,
        until=until,
        before=before,
        limit=limit,
    )
    common.report(found, _show)


def _show(answer: Json) -> None:
    rows = (
        (
            e["seq"],
            e["at"][:19],
            answer["names"].get(e["actor"], e["actor"]),
            e["action"],
            first_of(e["subjects"], 4, " "),
        )
        for e in answer["entries"]
    )
    table(rows, "No entry of this tenant matches. --tenant names another.")


@app.command
def verify(*, head: str | None = None, common: Common = Common()) -> None:
    """Check the hash chain.

    Parameters
    ----------
    head
        A head that an earlier check printed, to prove that nothing was cut from the end.
    """
    if head is not None and not re.fullmatch(r"[0-9]+:[0-9a-f]*", head):
        raise Usage("--head takes a whole head as `audit verify` prints it: a number, a colon and a hash.")
    answer = common.client.verify_audit(head)
    whole = f"All {answer['entries']:,} entries verify. Head: {answer['head']}"
    common.report(answer, lambda _: say(answer["fault"] or whole))
    if not answer["ok"]:
        sys.exit(1)
