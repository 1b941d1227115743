"""The one holder of the data directory. Every operation of the service takes it and a caller."""

from collections.abc import Callable
from contextlib import suppress
from copy import copy
from functools import wraps
from typing import Concatenate, ParamSpec, TypeVar

from slowwave.errors import Conflict, Denied, Invalid, NotFound
from slowwave.runtime.config import Config, EmbedderSettings, load_config
from slowwave.runtime.home import Home
from slowwave.service.keyring import Keyring
from slowwave.service.leases import Leases
from slowwave.service.logins import Logins
from slowwave.store import Ids, SpendLedger, Store
from slowwave.text.embedding import Embedder, LocalEmbedder

P = ParamSpec("P")
T = TypeVar("T")


class Server:
    """The store and settings that operations share. `read` and `write` open a unit of work."""

    def __init__(self, home: Home, embedder: Embedder | None = None) -> None:
        self.home = home
        self._config_stamp = self._stamp()
        self._config = load_config(home.config)
        self.store = Store(home, lambda: self.config, embedder or make_embedder(self._config.embedder))
        self.read, self.write = self.store.read, self.store.write
        self.keyring = Keyring(self.store)
        self.logins = Logins(self.keyring)
        self.leases = Leases()
        self.spend = SpendLedger(home.spend)
        self.used: set[str] = set()
        """The memories whose use in a recall has yet to be recorded."""
        self.unrated = True
        """Memories from before an upgrade may be waiting to be rated."""
        self.backup_failure: str | None = None
        """Why the last nightly backup failed."""
        self.applied_aliases: dict[str, str] = {}
        self.on_post: Callable[[], None] = lambda: None

    @property
    def ids(self) -> Ids:
        return self.store.ids

    @property
    def config(self) -> Config:
        """The last configuration that was valid, so that a slip in the file does not stop recall."""
        with suppress(Invalid):
            self.checked_config()
        return self._config

    def checked_config(self) -> Config:
        """Return the configuration as the file has it now, or raise what is wrong with it."""
        if (stamp := self._stamp()) != self._config_stamp:
            config = load_config(self.home.config)
            if config.embedder != self._config.embedder:
                self.store.use_embedder(make_embedder(config.embedder))
            self._config, self._config_stamp = config, stamp
        return self._config

    def _stamp(self) -> tuple[int, int] | None:
        with suppress(FileNotFoundError):
            status = self.home.config.stat()
            return status.st_mtime_ns, status.st_size
        return None

    def close(self) -> None:
        self.store.close()


def make_embedder(settings: EmbedderSettings) -> Embedder:
    if settings.name is None:
        return LocalEmbedder()
    from slowwave.extract.remote_embedder import LiteLLMEmbedder

    return LiteLLMEmbedder(settings.name, settings.api_base)


def previewed(operation: Callable[Concatenate[Server, P], T]) -> Callable[Concatenate[Server, P], T]:
    """Run an operation twice, first as a preview that stores nothing and holds up no one.

    That makes and caches the vectors, labels and verdicts that it needs, so its real write is short.
    """

    @wraps(operation)
    def twice(server: Server, /, *arguments: P.args, **named: P.kwargs) -> T:
        previewing = copy(server)
        previewing.write = server.store.preview  # type: ignore[assignment]
        with suppress(Conflict, Denied, Invalid, NotFound):  # The real run raises it again, and logs it.
            operation(previewing, *arguments, **named)
        return operation(server, *arguments, **named)

    return twice
