"""The first stage: read what is new in each source, and hand it to the server."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import timedelta
from hashlib import blake2b
from pathlib import Path

from pydantic import Field

from slowwave.client import Client
from slowwave.errors import Denied, Invalid, TooLarge, Unavailable
from slowwave.harnesses.conversation import is_left_out
from slowwave.pipeline.mapping import Origin
from slowwave.records.base import now
from slowwave.records.session import Problem, Session
from slowwave.records.work import Delivery, Intake, SourceCursor
from slowwave.runtime.config import Config, Source, load_config
from slowwave.runtime.home import Home
from slowwave.traces import files

BUSY_SECONDS = 3600
"""A file that has not been idle for this long, such as a service's log, is read as it stands."""
_BATCH_BYTES = 2 << 20


class Pulled(Intake):
    files: int = 0
    """How many were read."""
    unchanged_files: int = 0
    busy_files: int = 0
    """Written too recently to count as finished."""
    problems: list[Problem] = Field(default_factory=list)

    @property
    def failed(self) -> bool:
        return any(not problem.skipped for problem in self.problems)


Send = Callable[[Delivery], Intake]
Watch = Callable[[Pulled], None]


def local_config(client: Client) -> Config:
    return load_config(client.home.config) if client.home else Config()


def origins_of(
    config: Config, paths: Sequence[Path] = (), defaults: Mapping[str, str | None] | None = None
) -> list[Origin]:
    """Return the paths as origins, or with none the configured sources."""
    if not paths:
        return [Origin(source, config.projects) for source in config.sources]
    sources = (Source(name="files", path=path.expanduser().absolute()) for path in paths)
    return [Origin(source, config.projects, configured=False, defaults=defaults or {}) for source in sources]


def pull_sources(client: Client, watch: Watch | None = None) -> Pulled:
    """Store what is new in the configured sources. A worker on another machine asks the server to."""
    if client.home is None:
        return Pulled.model_validate(client.work.pull_sources())
    return pull(client, origins_of(local_config(client)), watch)


def pull(
    client: Client, origins: Iterable[Origin], watch: Watch | None = None, send: Send | None = None
) -> Pulled:
    """Store what is new in the origins. With `send`, it goes there instead, and no cursor moves."""
    pulled = Pulled()
    if client.home and send is None:
        client.home.create()  # The repositories that sessions name are noted there as they are read.
    for origin in origins:
        reader = _SourceReader(client, origin, pulled, watch)
        cursor = reader.read_into(send or client.work.deliver)
        if cursor and send is None:
            client.work.save_source_cursor(cursor)
    return pulled


def read_all(origin: Origin) -> Iterator[Session | Problem]:
    """Yield all that a source holds, whether it is finished or not, and stored or not."""
    source = origin.source
    found = _fetch(source, SourceCursor(id="")) if source.live else _read_files(origin)
    return (
        part for item in found for part in (origin.mapped([item]) if isinstance(item, Session) else [item])
    )


def sessions_among(found: Iterable[Session | Problem], problems: list[Problem]) -> Iterator[Session]:
    for item in found:
        if isinstance(item, Problem):
            problems.append(item)
        else:
            yield item


def _read_files(origin: Origin) -> Iterator[Session | Problem]:
    for file in files.walk(Path(origin.source.path or "")):
        yield from [file] if isinstance(file, Problem) else files.read(file, origin.aliases)


def _fetch(source: Source, cursor: SourceCursor) -> Iterator[Session | Problem]:
    """Yield a live source's new sessions, and then move the cursor."""
    from slowwave.traces.live.pull import fetch

    assert source.live
    until = now() - timedelta(seconds=source.idle_seconds)
    try:
        yield from fetch(source.live, cursor.watermark, until)
        cursor.watermark = until
    except (Invalid, Unavailable) as error:
        yield Problem(path=f"source {source.name}", message=str(error))


def _short_hash(text: str) -> str:
    return blake2b(text.encode(errors="replace"), digest_size=8).hexdigest()


class _SourceReader:
    def __init__(self, client: Client, origin: Origin, pulled: Pulled, watch: Watch | None) -> None:
        self._origin, self._source, self._pulled, self._watch = origin, origin.source, pulled, watch
        self._before = self._stored_cursor(client)
        self._cursor = (
            SourceCursor(id="")
            if self._before is None
            else self._before.model_copy(update={"files": [], "busy": {}})
        )

    def _stored_cursor(self, client: Client) -> SourceCursor | None:
        """Return where the last read ended. A changed mapping starts afresh, and a named file has no cursor."""
        origin, path = self._origin, self._source.path
        if path and not origin.configured and not path.is_dir():
            return None
        id = _short_hash(repr((origin.source, origin.defaults, origin.aliases, client.tenant)))
        try:
            return client.work.source_cursor(id)
        except Denied:  # Only an operator keeps cursors. The server still takes each turn once.
            return None

    def read_into(self, send: Send) -> SourceCursor | None:
        """Send what is new. Return the cursor to store, if it moved."""
        found = _fetch(self._source, self._cursor) if self._source.live else self._new_files()
        home = Home()
        wanted = (
            each for each in sessions_among(found, self._pulled.problems) if not is_left_out(home, each.id)
        )
        for batch in _batches(self._origin.mapped(wanted)):
            self._send(send, batch)
        return self._cursor if self._before and self._cursor != self._before else None

    def _new_files(self) -> Iterator[Session | Problem]:
        known = set(self._before.files if self._before else ())
        for file in files.walk(Path(self._source.path or "")):
            if isinstance(file, Problem):
                yield file
            elif (stamp := _short_hash(file.stamp)) in known:
                self._pulled.unchanged_files += 1
                self._cursor.files.append(stamp)
            elif self._is_busy(file):
                self._pulled.busy_files += 1
            else:
                self._pulled.files += 1
                whole = True
                for item in files.read(file, self._origin.aliases):
                    whole &= isinstance(item, Session) or item.skipped
                    yield item
                if whole:
                    self._cursor.files.append(stamp)

    def _is_busy(self, file: files.TraceFile) -> bool:
        finished = file.named and not self._origin.configured
        # A time far ahead of the clock comes from another machine's, and not from a write in progress.
        if finished or abs(time.time() - file.modified) >= self._source.idle_seconds:
            return False
        name = _short_hash(str(file.path))
        since = self._cursor.busy[name] = (self._before.busy if self._before else {}).get(name, time.time())
        return time.time() - since < BUSY_SECONDS

    def _send(self, send: Send, sessions: list[Session]) -> None:
        source, pulled = self._source, self._pulled
        name = source.name if self._origin.configured else None
        try:
            counts = send(Delivery(sessions=sessions, source=name, customers=source.customers))
        except TooLarge as error:
            self._before = None
            pulled.problems.append(Problem(path=f"session {sessions[0].id}", message=str(error)))
            return
        pulled.stored += counts.stored
        pulled.unchanged += counts.unchanged
        pulled.unowned += counts.unowned
        pulled.silenced += counts.silenced
        if self._watch:
            self._watch(pulled)


def _batches(sessions: Iterable[Session]) -> Iterator[list[Session]]:
    batch: list[Session] = []
    size = 0
    for piece, weight in (part for session in sessions for part in _pieces(session)):
        if batch and size + weight > _BATCH_BYTES:
            yield batch
            batch, size = [], 0
        batch.append(piece)
        size += weight
    if batch:
        yield batch


def _pieces(session: Session) -> Iterator[tuple[Session, int]]:
    """Split a huge session into parts with their sizes, which the server joins as it does a resumed one."""
    start, size = 0, 2000
    for index, turn in enumerate(session.turns):
        if session.user and size > 4 * _BATCH_BYTES:
            yield session.model_copy(update={"turns": session.turns[start:index]}), size
            start, size = index, 2000
        size += len(turn.text) + 150
    yield session.model_copy(update={"turns": session.turns[start:]}) if start else session, size
