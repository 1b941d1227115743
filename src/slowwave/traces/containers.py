"""Opens a file by what it is (text, gzip, Zstandard, zip or SQLite) and hands it to its format."""

import gzip
import os
import re
import sqlite3
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import chain, islice
from pathlib import Path
from typing import IO, cast

import zstandard

from slowwave.errors import Invalid
from slowwave.records.session import Problem
from slowwave.traces import limits
from slowwave.traces.base import DatabaseFormat, DocumentFormat, Found, Row, TextFormat, problem
from slowwave.traces.formats.registry import formats
from slowwave.traces.scanner import EXPANDS, Scanner
from slowwave.traces.values import as_object

DAMAGE = (EOFError, UnicodeError, zlib.error, zipfile.BadZipFile, zstandard.ZstdError)
_MEMBER = re.compile(r"(?i)(?:\.(?:json|jsonl|ndjson)|(?:^|/)conversations[^/]{0,200}\.zip)$")
"""The files of a zip that are read. OpenAI's Privacy Portal wraps ChatGPT's export in a second zip."""
_LOOK_AT = 100
_UNKNOWN = "not a trace in any known format"


class UnknownFormat(Invalid):
    """The file is no trace, which in a folder is no fault."""


def read_path(path: Path) -> Found:
    with path.open("rb") as stream:
        magic = stream.read(16)
        stream.seek(0)
        most = min(max(limits.EXPANSION * os.fstat(stream.fileno()).st_size, 2**24), limits.EXPANDED_BYTES)
        if magic.startswith(b"\x1f\x8b"):
            yield from _read_text(Scanner(cast(IO[bytes], gzip.GzipFile(fileobj=stream)), most), path)
        elif magic.startswith(b"\x28\xb5\x2f\xfd"):
            reader = zstandard.ZstdDecompressor().stream_reader(stream, read_across_frames=True)
            yield from _read_text(Scanner(reader, most), path)
        elif magic.startswith(b"PK\x03\x04"):
            yield from _read_zip(stream, most, path)
        elif magic != b"SQLite format 3\0":
            yield from _read_text(Scanner(stream), path)
    if magic == b"SQLite format 3\0":
        yield from _read_database(path)


def _read_text(scanner: Scanner, path: Path) -> Found:
    start = scanner.head()
    for document in formats():
        if isinstance(document, DocumentFormat) and document.detects(start):
            yield from document.read(scanner.text(), path)
            return
    items = iter(scanner)
    head: list[Row | Problem] = []
    for item in islice(items, _LOOK_AT):
        head.append(item)
        if isinstance(item, Row) and (format := _format_of(item.value)):
            yield from _read_rows(format, chain(head, items), path)
            return
    cause = next((f": line {item.line}: {item.message}" for item in head if isinstance(item, Problem)), "")
    raise UnknownFormat(_UNKNOWN + cause if head else "it holds no records")


def _format_of(value: object) -> TextFormat | None:
    record = as_object(value[0] if isinstance(value, list) and value else value)
    return next((f for f in formats() if isinstance(f, TextFormat) and f.detects(record)), None)


def _read_rows(format: TextFormat, items: Iterable[Row | Problem], path: Path) -> Found:
    problems: list[Problem] = []

    def rows() -> Iterator[Row]:
        try:
            for item in items:
                if isinstance(item, Row):
                    yield item
                else:
                    problems.append(item)
        except (Invalid, *DAMAGE) as error:
            problems.append(problem(explained(error)))

    yield from format.read(rows(), path)
    yield from problems


def explained(error: Exception) -> str:
    if isinstance(error, UnicodeError):
        return "the text is not UTF-8; save the file in that encoding"
    if isinstance(error, DAMAGE):
        return "the compressed data is damaged or cut off"
    return (error.strerror if isinstance(error, OSError) else None) or str(error)


def _read_zip(stream: IO[bytes], most: int, path: Path, *, nested: bool = False) -> Found:
    """Read each trace in a zip. An export's images, settings and account details are passed over."""
    try:
        with zipfile.ZipFile(stream) as archive:
            known = False
            members = _members(archive, most)
            for member in members:
                try:
                    with archive.open(member) as inner:
                        if nested or not member.filename.lower().endswith(".zip"):
                            read = _read_text(Scanner(inner, most), path / member.filename)
                        else:
                            read = _read_zip(inner, most // len(members), path / member.filename, nested=True)
                        for found in read:
                            if isinstance(found, Problem):
                                found.path = f"/{member.filename}{found.path}"
                            yield found
                    known = True
                except UnknownFormat as error:
                    if Path(member.filename).name.startswith("conversations"):
                        yield Problem(path=f"/{member.filename}", message=str(error))
    except (NotImplementedError, ValueError):
        raise Invalid("the zip is damaged, or of a kind that is not supported; unpack it first") from None
    if not known:
        raise UnknownFormat("the zip holds no trace in any known format")


def _members(archive: zipfile.ZipFile, most: int) -> list[zipfile.ZipInfo]:
    if len(archive.infolist()) > limits.ZIP_MEMBERS:
        raise Invalid(f"the zip holds more than {limits.ZIP_MEMBERS:,} files, which is the limit")
    members = [m for m in archive.infolist() if _MEMBER.search(m.filename)]
    if sum(member.file_size for member in members) > most:
        raise Invalid(EXPANDS)
    if any(
        m.flag_bits & 1 or m.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for m in members
    ):
        raise Invalid("the zip is encrypted, or compressed in an unusual way; unpack it first")
    return members


def _read_database(path: Path) -> Found:
    """Read a SQLite file without changing it. In a read-only folder with no log, it is taken as immutable."""
    at_rest = not os.access(path.parent, os.W_OK) and not Path(f"{path}-wal").exists()
    address = f"{path.absolute().as_uri()}?mode=ro&immutable={int(at_rest)}"
    try:
        with closing(sqlite3.connect(address, uri=True, check_same_thread=False)) as database:
            database.text_factory = lambda data: data.decode(errors="replace")
            database.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, limits.RECORD_CHARACTERS)
            database.execute("PRAGMA trusted_schema = OFF")
            tables: dict[str, set[str]] = {}
            for table, column in database.execute(
                "SELECT t.name, c.name FROM sqlite_master t, pragma_table_info(t.name) c"
                " WHERE t.type = 'table' AND t.rootpage > 0"
            ):
                tables.setdefault(table, set()).add(column)
            matching = [f for f in formats() if isinstance(f, DatabaseFormat) and f.detects(tables)]
            if not matching:
                raise UnknownFormat("a SQLite database that holds no sessions in any known format")
            for format in matching:
                yield from format.read(database, tables)
    except sqlite3.Error as error:
        raise Invalid(
            f"the database cannot be read ({getattr(error, 'sqlite_errorname', 'damaged')})"
        ) from None
