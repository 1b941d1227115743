"""Commands that write memory as files."""

import sys
from pathlib import Path
from typing import cast

from slowwave.cli.options import Common, Where, own_user
from slowwave.cli.output import matching, say, table, warn
from slowwave.client import Client, Json
from slowwave.client.api import ExportFields
from slowwave.exports.folder import Rendered, sync
from slowwave.records.enums import Sensitivity
from slowwave.text.plural import plural


def export(
    folder: Path,
    /,
    *,
    where: Where = Where(),
    sensitivity: Sensitivity = Sensitivity.INTERNAL,
    force: bool = False,
    remove: bool = False,
    common: Common = Common(),
) -> None:
    """Write a user's own and shared memories as Markdown files and SKILL.md packages.

    The server rewrites the folder when a memory is forgotten or a person erased, and after each flow run.

    Parameters
    ----------
    sensitivity
        Leave out memories above this level.
    force
        Also replace exported files that you have edited.
    remove
        Delete what was exported to the folder, and stop managing it.
    """
    folder = folder.expanduser().absolute()
    if remove:
        answer = common.client.unregister_export(str(folder))
        common.report(
            answer, lambda _: say(f"Removed {plural(len(answer['removed']), 'file')} from {folder}.")
        )
    else:
        selection = cast(ExportFields, {**where.fields(user=own_user(None)), "sensitivity": sensitivity})
        answer = _write(common.client, folder, selection, force)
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


def exports(*, common: Common = Common()) -> None:
    """List the folders that the server keeps up to date."""
    answer = common.client.exports()
    rows = ((each["tenant"], each["selection"]["user"], each["folder"]) for each in answer["exports"])
    common.report(answer, lambda _: table(rows, "No export is managed."))


def _write(client: Client, folder: Path, selection: ExportFields, force: bool) -> Json:
    """Write an export. The server writes and manages the local operator's; a key's is written here, once."""
    if client.is_local_operator:
        return client.register_export(str(folder), selection, force=force) | {"managed": True}
    rendered = Rendered.model_validate(client.render_export(**selection))
    synced = sync(folder, rendered.files, force=force)
    return synced.model_dump() | rendered.model_dump(exclude={"files"}) | {"managed": False}


def _show(answer: Json, user: str | None) -> None:
    say(
        f"{answer['folder']} holds {plural(answer['memories'], 'memory', 'memories')}{matching(user=user)}: "
        f"{plural(len(answer['written']), 'file')} written, {len(answer['removed'])} removed."
    )
    if answer["withheld"]:
        warn(f"Left out as too sensitive: {answer['withheld']}. See --sensitivity.")
    if not answer["managed"]:
        warn("An export made with a key is not managed. Run this again to drop what has been forgotten.")
