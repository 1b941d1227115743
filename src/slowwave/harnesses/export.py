"""Exports, as a client asks for them."""

from pathlib import Path

from slowwave.client import Client, Json
from slowwave.exports.folder import Rendered, sync


def refresh_exports(client: Client) -> Json:
    """Rewrites every managed export. Returns counts: `folders`, `written`, `removed`, `edited`, `failed`."""
    return client.post("/exports/refresh")


def rendered_export(client: Client, selection: Json) -> Rendered:
    return Rendered.model_validate(client.post("/exports/render", selection))


def export(client: Client, folder: Path, selection: Json, *, force: bool = False) -> Json:
    """The owner writes and manages the local operator's export. A key's is written here, once."""
    if client.is_local_operator:
        request = {"folder": str(folder.absolute()), "selection": selection, "force": force}
        return client.post("/exports", request) | {"managed": True}
    rendered = rendered_export(client, selection)
    synced = sync(folder.absolute(), rendered.files, force=force)
    return synced.model_dump() | rendered.model_dump(exclude={"files"}) | {"managed": False}
