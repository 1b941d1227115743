"""Streams the records of a JSON file however it is laid out, and finds the next one after damage."""

import io
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import IO, Any, cast

from pydantic_core import from_json

from slowwave.errors import Invalid
from slowwave.records.session import Problem
from slowwave.traces import limits
from slowwave.traces.base import Array, Row, problem
from slowwave.traces.values import safe, too_deep

_CHUNK = 2**18
_DECODER = json.JSONDecoder()
_TOKEN = re.compile(r"[^\s,\ufeff\0]")
_RECORD_START = re.compile(r"\n\ufeff?(?=[{\[][^\r\n]|[{\[]\r?\n[ \t])")
_STUB = re.compile(r"[\w.+\\-]{0,12}\s*\Z")
"""What is left of a word, number or escape where the text breaks off."""
_TOO_DEEP = f"a record is nested more than {limits.NESTING} levels deep, which is the limit"
_TOO_LARGE = f"a record is larger than {limits.RECORD_CHARACTERS >> 20} MB, which is the limit"


class _CutOff(Invalid):
    pass


class Scanner:
    """Yields each top-level value, and of a top-level array each element."""

    def __init__(self, stream: IO[bytes], most: int | None = None) -> None:
        buffered = io.BufferedReader(cast(io.RawIOBase, stream))
        encoding = json.detect_encoding(buffered.peek(4)[:4])
        self._stream: IO[str] = io.TextIOWrapper(buffered, encoding, errors="surrogateescape", newline="\n")
        self._most = most
        self._buffer, self._at, self._line, self._size = "", 0, 1, 0
        self._array: Array | None = None
        self._complete, self._separated = 0, True

    def __iter__(self) -> Iterator[Row | Problem]:
        damaged = 0
        while token := self._token():
            if self._array and token != "]" and not self._separated:
                yield problem("not valid JSON (an array lacks a comma or its end)", self._array.line)
                self._array = None
            if token == "]" or (token == "[" and not self._array):
                self._bracket(token)
                continue
            if token == "{" and not self._array and (rows := self._whole_lines()):
                yield from rows
                damaged = 0
                continue
            item = self._record()
            yield item
            damaged = damaged + 1 if isinstance(item, Problem) else 0
            if damaged > limits.DAMAGED_RECORDS:
                raise Invalid(f"gave up after {limits.DAMAGED_RECORDS:,} damaged records in a row")
        if self._array:
            yield self._cut_off()

    def head(self) -> str:
        """Return the start of the text, before any record is read."""
        self._fill()
        return _plain_lines(self._buffer[:1000])

    def text(self) -> str:
        """Return all of the text, for a format that is not JSON."""
        while self._fill(len(self._buffer)):
            if self._size > limits.RECORD_CHARACTERS:
                raise Invalid(_TOO_LARGE)
        return _plain_lines(safe(self._buffer))

    def _bracket(self, token: str) -> None:
        self._at, self._separated = self._at + 1, True
        if self._array:
            self._array.closed = True
            self._complete += 1
        self._array = Array(self._line) if token == "[" else None

    def _whole_lines(self) -> list[Row]:
        """Parse lines that each hold a sound object, the fast way. This parser limits nesting itself."""
        rows: list[Row] = []
        buffer, at = self._buffer, self._at
        with suppress(ValueError, TypeError):
            while buffer.startswith("{", at):
                end = buffer.index("\n", at)
                rows.append(Row(self._line + len(rows), from_json(buffer[at:end])))
                at = end + 1
        self._at, self._line, self._complete = at, self._line + len(rows), self._complete + len(rows)
        return rows

    def _record(self) -> Row | Problem:
        line = self._line
        try:
            value, end = self._decode()
        except Invalid as error:
            found = self._cut_off() if isinstance(error, _CutOff) else problem(str(error), line)
            within, self._array = self._array, None
            if not self._skip() and within and not isinstance(error, _CutOff):
                found.message += "; the rest of the array was not read"
            return found
        text = self._buffer[self._at : end]
        self._at, self._line = end, line + text.count("\n")
        self._separated = False
        if not self._array:
            self._complete += 1
        if safe(text) != text:
            return problem("the text is not UTF-8; save the file in that encoding", line)
        if text.count("{") + text.count("[") > limits.NESTING and too_deep(value):
            return problem(_TOO_DEEP, line)
        return Row(line, value, self._array)

    def _decode(self) -> tuple[Any, int]:
        while True:
            try:
                return _DECODER.raw_decode(self._buffer, self._at)
            except json.JSONDecodeError as error:
                held = len(self._buffer) - self._at
                if not error.msg.startswith("Unterminated") and not _STUB.match(self._buffer, error.pos):
                    raise Invalid(self._fault(error)) from None
                if held > limits.RECORD_CHARACTERS:
                    raise Invalid(_TOO_LARGE) from None
                ended = self._buffer.find("\n", self._at) >= 0 and self._complete
                fault = (
                    Invalid(self._fault(error)) if ended or self._buffer[self._at] not in "{[" else _CutOff()
                )
            except RecursionError:
                raise Invalid(_TOO_DEEP) from None
            except ValueError:
                raise Invalid("a number has too many digits") from None
            if not self._fill(min(held, limits.RECORD_CHARACTERS - held)):
                raise fault

    def _fault(self, error: json.JSONDecodeError) -> str:
        line = self._line + self._buffer.count("\n", self._at, error.pos)
        where = f" on line {line}" if line > self._line + 1 else ""
        return f"not valid JSON{where} ({error.msg.removesuffix(' at').lower()})"

    def _cut_off(self) -> Problem:
        if self._complete:
            return problem(
                "the last line is incomplete, and is read once it is whole", self._line, skipped=True
            )
        return problem("the file ends in the middle of its JSON", self._line)

    def _token(self) -> str:
        """Move to the next character that counts."""
        while not (match := _TOKEN.search(self._buffer, self._at)):
            self._move(len(self._buffer))
            if not self._fill():
                return ""
        self._move(match.start())
        return match[0]

    def _skip(self) -> bool:
        """Move to the next line that starts a record. A file that has shown none is not searched far."""
        while not (match := _RECORD_START.search(self._buffer, self._at)):
            self._move(max(self._at, len(self._buffer) - 5))
            if (not self._complete and self._size > 4 * _CHUNK) or not self._fill():
                self._stream, self._buffer, self._at = io.StringIO(), "", 0
                return False
        self._move(match.end())
        return True

    def _move(self, to: int) -> None:
        self._separated |= self._buffer.find(",", self._at, to) >= 0
        self._line += self._buffer.count("\n", self._at, to)
        self._at = to

    def _fill(self, size: int = 0) -> bool:
        more = self._stream.read(max(size, _CHUNK)) + self._stream.readline(_CHUNK)
        self._size += len(more)
        if self._most and self._size > self._most:
            raise Invalid(EXPANDS)
        self._buffer, self._at = self._buffer[self._at :] + more, 0
        return bool(more)


def _plain_lines(text: str) -> str:
    return "\n".join(line.rstrip() for line in io.StringIO(text.lstrip("\ufeff \r\n"), newline=None))


EXPANDS = (
    f"it expands to more than {limits.EXPANSION} times its size or {limits.EXPANDED_BYTES >> 30} GB,"
    " which is the limit; unpack it first"
)
