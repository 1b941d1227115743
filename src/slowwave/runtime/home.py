"""Where the data directory is, and how a running server is found."""

import getpass
import json
import os
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from hashlib import sha256
from pathlib import Path

from filelock import FileLock, Timeout
from platformdirs import user_data_path

from slowwave.errors import Unavailable


@dataclass(frozen=True)
class Address:
    url: str
    token: str
    pid: int
    version: str
    background: bool
    keys: dict[str, str] = field(default_factory=dict)
    """The `key_hashes` of the environment that it was started in."""


def key_hashes() -> dict[str, str]:
    """Return a hash of each environment variable that holds a provider's or a tracing service's key."""
    endings = ("_API_KEY", "_SECRET_KEY", "_PUBLIC_KEY", "_ACCESS_KEY", "_AUTH_TOKEN", "AWS_SESSION_TOKEN")
    keys = {name: value for name, value in os.environ.items() if name.endswith(endings) and value}
    return {name: sha256(os.fsencode(value)).hexdigest()[:16] for name, value in keys.items()}


class Home:
    def __init__(self, path: Path | str | None = None) -> None:
        chosen = path or os.environ.get("SLOWWAVE_HOME") or user_data_path("slowwave")
        self.path = Path(chosen).expanduser().absolute()
        self.config = self.path / "slowwave.toml"
        self.record = self.path / "record.duckdb"
        self.index = self.path / "index"
        self.exports = self.path / "exports.json"
        self.ledger = self.path / "forgotten.jsonl"
        """A copy of the tombstones, so that a restore still has them when the record is lost."""
        self.spend = self.path / "spend.jsonl"
        self.scratch = self.path / "scratch"
        self.projects = self.path / "projects.json"
        self.conversations = self.path / "conversations"
        self.left_out = self.path / "left-out"
        self.spool = self.path / "spool"
        self.sender_log = self.path / "courier.log"
        self.log = self.path / "owner.log"
        self.address_file = self.path / "owner.json"

    def __str__(self) -> str:
        return str(self.path)

    def create(self) -> None:
        try:
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise Unavailable(f"Cannot use {self.path} as the data directory: {error.strerror}.") from None

    def server_lock(self) -> FileLock:
        """Return the lock that the server holds for as long as it runs."""
        return FileLock(self.path / "owner.lock", mode=0o600, thread_local=False)

    def handover_lock(self) -> FileLock:
        """Return the lock that lets only one process at a time start or replace a server."""
        return FileLock(self.path / "handover.lock", mode=0o600, thread_local=False)

    def schedule_lock(self) -> FileLock:
        """Return the lock that `slowwave up` holds for as long as it runs."""
        return FileLock(self.path / "schedule.lock", mode=0o600, thread_local=False)

    def is_served(self) -> bool:
        return self.is_held(self.server_lock())

    def is_held(self, lock: FileLock) -> bool:
        return self._probe(lock, lambda: None)

    def _probe(self, lock: FileLock, while_free: Callable[[], None]) -> bool:
        """Return whether `lock` is held. Looking takes it for a moment, so one process looks at a time."""
        if not self.path.is_dir():
            return False
        try:
            with FileLock(self.path / "probe.lock", mode=0o600).acquire(poll_interval=0.001), lock.acquire(0):
                while_free()
                return False
        except Timeout:
            return True

    def address(self) -> Address | None:
        """Return the running server's address, if one runs and is ready.

        A dead server's is removed, since its process id and its port may go to another program.
        """
        if self.address_file.exists():
            self._probe(self.server_lock(), lambda: self.address_file.unlink(missing_ok=True))
        try:
            return Address(**json.loads(self.address_file.read_bytes()))
        except (FileNotFoundError, NotADirectoryError):
            return None

    def publish(self, address: Address) -> None:
        draft = self.address_file.with_suffix(".new")
        draft.touch(mode=0o600)
        draft.write_text(json.dumps(asdict(address)))
        draft.replace(self.address_file)


def login_name() -> str:
    return getpass.getuser()
