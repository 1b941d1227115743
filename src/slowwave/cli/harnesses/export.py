"""Commands that write memory as files."""

import sys
from pathlib import Path

from slowwave.cli.options import Common, Sensitivity, Where, given, own_user
from slowwave.cli.output import matching, plural, say, table, warn
from slowwave.client import Json
from slowwave.harnesses import export as exporting


def export(
    folder: Path,
    /,
    *,
    where: Where | None = None,
    sensitivity: Sensitivity = "internal",
    force: bool = False,
    remove: bool = False,
    common: Common | None = None,
) -> None:
    """Write a user's own and shared memories as Markdown files and SKILL.md packages.

    The owner rewrites the folder when a memory is forgotten or a person erased, and after each flow run.

    Parameters
    ----------
    sensitivity
        Leave out memories above this level.
    force
        Also replace exported files that you have edited.
    remove
        Delete what was exported to the folder, and stop managing it.
    """
    common, where, folder = common or Common(), where or Where(), folder.expanduser().absolute()
    if remove:
        answer = common.client.post("/exports/unregister", {"folder": str(folder)})
        common.report(
            answer, lambda _: say(f"Removed {plural(len(answer['removed']), 'file')} from {folder}.")
        )
    else:
        selection = where.fields() | given(user=own_user(where.user), sensitivity=sensitivity)
        answer = exporting.export(common.client, folder, selection, force=force)
        common.report(answer, lambda _: _show(answer, selection.get("user")))
        if not answer["memories"]:
            common.name_tenants()
    for name in answer["edited"]:
        warn(f"{name} was edited, so it only lost the lines that no longer hold. --force replaces it.")
    for name in answer["foreign"]:
        warn(f"{name} was left alone, because Slowwave did not write what is there. Move that away.")
    if answer["error"]:
        warn(f"Error: {answer['error']}")
    if answer["foreign"] or answer["error"]:
        sys.exit(1)


def exports(*, common: Common | None = None) -> None:
    """List the folders that the owner keeps up to date."""
    common = common or Common()
    answer = common.client.get("/exports")
    rows = ((each["tenant"], each["selection"]["user"], each["folder"]) for each in answer["exports"])
    common.report(answer, lambda _: table(rows, "No export is managed."))


def _show(answer: Json, user: str | None) -> None:
    say(
        f"{answer['folder']} holds {plural(answer['memories'], 'memory', 'memories')}{matching(user=user)}: "
        f"{plural(len(answer['written']), 'file')} written, {len(answer['removed'])} removed."
    )
    if answer["withheld"]:
        warn(f"Left out as too sensitive: {answer['withheld']}. See --sensitivity.")
    if not answer["managed"]:
        warn("An export made with a key is not managed. Run this again to drop what has been forgotten.")
