"""Files of cases, in YAML. Every value is read as text, so `no` and `1.10` stay as they were typed."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import yaml
from pydantic import ValidationError

from slowwave.errors import Invalid
from slowwave.evals.cases import Case
from slowwave.records.base import explain

BUNDLED = sorted((Path(__file__).parent / "suite").glob("*.yaml"))
MAX_BYTES = 1_000_000
_CUT_SHORT = re.compile(r" +#\S")


class _Fault(Exception):
    def __init__(self, line: int, cause: str) -> None:
        """Record a fault at `line`, which counts from 0."""
        super().__init__(f"line {line + 1}: {cause}")


def read_cases(paths: Iterable[Path]) -> list[Case]:
    cases: dict[str, Case] = {}
    for path in paths:
        try:
            for node in _entries(path):
                case = _case(node)
                if cases.setdefault(case.name, case) is not case:
                    raise _Fault(node.start_mark.line, f"another case is named {case.name!r}")
        except _Fault as fault:
            raise Invalid(f"{path}, {fault}.") from None
        except RecursionError:
            raise Invalid(f"{path} is nested too deeply to be a list of cases.") from None
    return list(cases.values())


def _entries(path: Path) -> Iterator[yaml.Node]:
    if path.stat().st_size > MAX_BYTES:
        raise Invalid(f"{path} is over the limit of {MAX_BYTES:,} bytes. Split it into several files.")
    root = _compose(path.read_bytes())
    if not isinstance(root, yaml.SequenceNode) or not root.value:
        raise _Fault(root.start_mark.line if root else 0, "expected a list of cases, each as `- name: ...`")
    yield from root.value


def _compose(content: bytes) -> yaml.Node | None:
    try:
        text = content.decode("utf-8-sig")
        root: yaml.Node | None = yaml.compose(text, yaml.BaseLoader)
    except UnicodeDecodeError as error:
        raise _Fault(
            content.count(b"\n", 0, error.start), "this is not UTF-8; save the file as UTF-8"
        ) from None
    except yaml.reader.ReaderError as error:
        raise _Fault(text.count("\n", 0, error.position), "YAML allows no control character") from None
    except yaml.MarkedYAMLError as error:
        cause = f"{error.problem}; indent with spaces, and put quotes round text that holds `: `"
        raise _Fault(error.problem_mark.line if error.problem_mark else 0, cause) from None
    return root


def _case(node: yaml.Node) -> Case:
    try:
        return Case.model_validate(_plain(node, set()))
    except ValidationError as error:
        # A misspelt name also leaves a field missing, and is the better hint.
        first = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
        names = [part for part in first["loc"] if isinstance(part, str) and part[:1] not in "<["]
        cause = explain([{**first, "loc": names[-1:]}]).replace("Value error, ", "")
        raise _Fault(_line(node, first["loc"]), cause) from None


def _plain(node: yaml.Node, seen: set[int]) -> object:
    """Convert a YAML node to plain values. Refuse silent mistakes, and aliases, which can make a small file huge."""
    if id(node) in seen:
        raise _Fault(node.start_mark.line, "aliases are not read; write the value out")
    seen.add(id(node))
    if isinstance(node, yaml.SequenceNode):
        return [_plain(item, seen) for item in node.value]
    if isinstance(node, yaml.MappingNode):
        fields: dict[str, object] = {}
        for key, value in node.value:
            if (name := str(_plain(key, seen))) in fields:
                raise _Fault(key.start_mark.line, f"`{name}` is given twice; is a `- ` missing?")
            fields[name] = _plain(value, seen)
        return fields
    end = node.end_mark
    if (
        isinstance(node, yaml.ScalarNode)
        and not node.style
        and _CUT_SHORT.match(end.buffer or "", end.pointer or 0)
    ):
        raise _Fault(end.line, "`#` would start a comment here; put quotes round the text")
    return node.value


def _line(node: yaml.Node, path: Sequence[str | int]) -> int:
    """Return the line of the deepest part of the path that the file has."""
    line: int = node.start_mark.line
    for part in path:
        with suppress(StopIteration):
            if isinstance(node, yaml.MappingNode):
                key, node = next(pair for pair in node.value if pair[0].value == part)
                line = key.start_mark.line
            elif isinstance(node, yaml.SequenceNode) and isinstance(part, int):
                node = node.value[part]
                line = node.start_mark.line
    return line
