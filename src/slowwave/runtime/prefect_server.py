"""A Prefect server on loopback, with a password, whose state stays inside the data directory."""

import os
import secrets
import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from slowwave.runtime.children import Child, Parent
from slowwave.runtime.home import Home
from slowwave.runtime.logs import library_settings

SUPERVISED = "SLOWWAVE_SUPERVISED"
"""Tells a flow that its server is the process above it, so it must not start another if that one dies."""


@dataclass(frozen=True)
class PrefectServer:
    url: str
    environment: dict[str, str]
    """For processes that use this server and this data directory."""
    child: Child


def prefect_folder(home: Home) -> Path:
    folder = home.path / "prefect"
    folder.mkdir(mode=0o700, exist_ok=True)
    return folder


def password_file(home: Home) -> Path:
    path = prefect_folder(home) / "password"
    path.touch(mode=0o600)
    if not path.read_text().strip():
        path.write_text(f"slowwave:{secrets.token_urlsafe(24)}")
    return path


def flow_environment(home: Home) -> dict[str, str]:
    """Return this process's environment, such that a flow finds the server of `home` and no other."""
    kept = {name: value for name, value in os.environ.items() if name not in ("SLOWWAVE_URL", "SLOWWAVE_KEY")}
    return kept | {"SLOWWAVE_HOME": str(home.path), SUPERVISED: "1"}


@contextmanager
def prefect_server(home: Home, listener: socket.socket, *, brief: bool = False) -> Iterator[PrefectServer]:
    """Start the server. `child.wait_until_ready()` waits for it. A `brief` one has neither UI nor scheduler."""
    url = f"http://127.0.0.1:{listener.getsockname()[1]}"
    environment = _environment(home, url)
    arguments = [__name__, str(listener.fileno()), "brief" if brief else "full"]
    log = prefect_folder(home) / "server.log"
    with Child("The Prefect server", arguments, environment, log, [listener.fileno()]) as child:
        listener.close()
        yield PrefectServer(url, environment, child)


def _environment(home: Home, url: str) -> dict[str, str]:
    """Return the settings of this server and its clients, without the user's, which may name another database."""
    folder, password = prefect_folder(home), password_file(home).read_text().strip()
    kept = {name: value for name, value in flow_environment(home).items() if not name.startswith("PREFECT_")}
    return kept | {
        **library_settings(),
        "PREFECT_HOME": str(folder),
        "PREFECT_PROFILES_PATH": str(folder / "profiles.toml"),
        "PREFECT_API_URL": f"{url}/api",
        "PREFECT_API_AUTH_STRING": password,
        "PREFECT_LOGGING_LEVEL": "WARNING",
        "PREFECT_SERVER_API_AUTH_STRING": password,
        "PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS": url,
        "PREFECT_SERVER_DATABASE_TIMEOUT": "60",
        "PREFECT_SERVER_SERVICES_DB_VACUUM_ENABLED": "events,flow_runs",
        "PREFECT_SERVER_UI_API_URL": "/api",
        "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
        "PREFECT_SERVER_UI_STATIC_DIRECTORY": str(folder / "ui"),
        "no_proxy": ",".join(filter(None, (kept.get("no_proxy") or kept.get("NO_PROXY"), "127.0.0.1"))),
    }


def _serve(descriptor: int, brief: bool) -> None:
    parent = Parent()
    import uvicorn
    from prefect.server.api.server import create_app

    from slowwave.runtime.prefect_retry import retrying

    class ReportingServer(uvicorn.Server):
        async def startup(self, sockets: list[socket.socket] | None = None) -> None:
            await super().startup(sockets)
            if self.started:
                parent.answer()

    app = retrying(create_app(ephemeral=brief, final=True))
    config = uvicorn.Config(app, log_level="warning", access_log=False, timeout_graceful_shutdown=5)
    ReportingServer(config).run([socket.socket(fileno=descriptor)])


if __name__ == "__main__":
    _serve(int(sys.argv[1]), brief="brief" in sys.argv)
