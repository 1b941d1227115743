"""The command that removes a person or a tenant."""

import sys

from slowwave.cli.options import Common
from slowwave.cli.output import first_of, say, table
from slowwave.client import Json
from slowwave.errors import Usage


def erase(
    *,
    user: str | None = None,
    whole_tenant: bool = False,
    yes: bool = False,
    dry_run: bool = False,
    common: Common = Common(),
) -> None:
    """Remove a person, or a whole tenant, from every layer. It cannot be undone.

    Parameters
    ----------
    user
        Whom to erase. With a person's own key in SLOWWAVE_KEY, it may be left out.
    whole_tenant
        Erase everyone and everything in the tenant that --tenant names.
    yes
        Do it without asking.
    dry_run
        Show the receipt, and remove nothing.
    """
    if whole_tenant and (user is not None or not common.tenant):
        raise Usage("--whole-tenant needs --tenant, and takes no --user.")
    by_key = user is None and common.client.key
    if not (user or whole_tenant or by_key):
        raise Usage("Name whom to erase: --user U, or --tenant T --whole-tenant.")
    if not (yes or dry_run):
        if common.json or not sys.stdin.isatty():
            raise Usage("Erasing cannot be undone. Add --yes to do it, or --dry-run to see what would go.")
        _show(common.client.erase(user, whole_tenant=whole_tenant, dry_run=True))
        ask("Erase it for good?")
    common.report(common.client.erase(user, whole_tenant=whole_tenant, dry_run=dry_run), _show)


def ask(question: str) -> None:
    from rich.prompt import Confirm

    if not Confirm.ask(question, default=False):
        sys.exit("Nothing was changed.")


def _show(receipt: Json) -> None:
    whom = f"user {receipt['user']} of " if receipt["user"] else ""
    verb = "Would erase" if receipt["dry_run"] else "Erased"
    say(f"{verb} {whom}tenant {receipt['tenant']}, up to {receipt['at'][:19]}Z.")
    rows = [(layer.replace("_", " "), f"{count:,}") for layer, count in receipt["removed"].items()]
    table(rows, indent="  ")
    if receipt["returned_to_review"]:
        say(f"Back in review: {', '.join(receipt['returned_to_review'])}.")
    say("Out of reach:", *(f"  {line}" for line in receipt["out_of_reach"]))
    if sessions := receipt["source_sessions"]:
        say(f"Source sessions: {first_of(sessions, 20)}")
