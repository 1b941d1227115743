"""Reads the folders of Markdown in which Claude Code and Codex keep their own memory."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from slowwave.errors import Invalid, Usage
from slowwave.exports.markdown import NOTICE
from slowwave.imports.base import Found
from slowwave.records.enums import Kind
from slowwave.rules.passages import passages

_FRONT_MATTER = re.compile(r"\A\s*---[ \t]*\n(.*?)^---[ \t]*$", re.DOTALL | re.MULTILINE)
_INDEX_LINE = re.compile(r"^[ \t]*[-*+] +\**\[[^\n]*?\]\((?!\w+://)[^)\n]+\.md\).*$", re.MULTILINE)
_ONE_MEMORY = 1500
"""A longer note is split into its paragraphs and bullets."""
_TASK_GROUP = re.compile(r"^# Task Group:(.*)$", re.MULTILINE)
_SECTION = re.compile(r"^## +(.*?) *$", re.MULTILINE)
_FOLDER = re.compile(r"\bcwd=[`\"]?((?:[/~]|[A-Za-z]:[\\/])[^`\";,)\n]*)")
_UPDATED = re.compile(r"\bupdated_at=(\d{4}-\d\d-\d\d(?:T[\d:.]+(?:Z|[+-]\d\d:\d\d)?)?)")
_TASK_REFERENCES = re.compile(r"\s*\[Task \d+\]")
_CODEX_INPUTS = ("memory_summary.md", "raw_memories.md", "rollout_summaries")


class FolderReader:
    def __init__(
        self, found: Found, user: str | None, project: str | None, project_of: Callable[[str], str | None]
    ) -> None:
        """`project` takes the place of any that the files name. `project_of` names a folder's project."""
        self._found, self._user, self._project, self._project_of = found, user, project, project_of

    def read(self, folder: Path) -> None:
        folder = next((each for name in ("memory", "memories") if (each := folder / name).is_dir()), folder)
        index = folder / "MEMORY.md"
        is_codex = any((folder / name).exists() for name in _CODEX_INPUTS)
        if is_codex or (index.is_file() and b"# Task Group:" in index.read_bytes()):
            self._read_codex(folder)
        elif index.is_file() or folder.resolve().name == "memory":
            self._read_claude_code(folder)
        else:
            raise Invalid(
                f"{folder} has no MEMORY.md. Claude Code keeps its memory in ~/.claude/projects/PROJECT/memory, "
                "and Codex in ~/.codex/memories."
            )

    def _read_claude_code(self, folder: Path) -> None:
        """Read one note a file, with its `type` in the front matter, and older notes that are plain Markdown."""
        project = self._project or self._project_beside(folder)
        for file, front, body in self._files(*sorted(folder.rglob("*.md"))):
            body = (_INDEX_LINE.sub("", body) if file.name == "MEMORY.md" else body).strip()
            body, kind = body or _field(front, "description"), _field(front, "type")
            if body and kind != "user" and not project:
                raise Usage(f"No session beside {folder} tells its project. Name that with --project.")
            whole = kind and 0 < len(body) <= _ONE_MEMORY
            for text in [body] if whole else [passage.text for passage in passages(body)]:
                self._add(
                    "claude-code",
                    file,
                    text,
                    Kind.PROCEDURE if kind == "feedback" else None,
                    None if kind == "user" else project,
                    _field(front, "modified"),
                )

    def _project_beside(self, folder: Path) -> str | None:
        """Return the project of the sessions beside a folder. The name of their own folder has lost its slashes."""
        for transcript in sorted(folder.resolve().parent.glob("*.jsonl")):
            with transcript.open("rb") as lines:
                for line in islice(lines, 50):
                    with suppress(ValueError, LookupError, TypeError):
                        return self._project_of(json.loads(line)["cwd"])
        return None

    def _read_codex(self, folder: Path) -> None:
        """Read what Codex has consolidated. Its raw memories and rollout summaries were the input to that."""
        for file, _, body in self._files(folder / "memory_summary.md"):
            for heading, section in _split(_SECTION, body):
                if not re.match("what.s in memory", heading, re.IGNORECASE):
                    for passage in passages(section):
                        self._add("codex", file, passage.text, None, None)
        for file, _, body in self._files(folder / "MEMORY.md"):
            for title, group in _split(_TASK_GROUP, body) or [("", body)]:
                self._read_task_group(file, title, group)
        for file, front, body in self._files(*sorted(folder.glob("skills/*/SKILL.md"))):
            text = f"{_field(front, 'description')}\n\n{body.strip()}"
            self._add("codex", file, text, Kind.PROCEDURE, self._project)

    def _read_task_group(self, file: Path, title: str, group: str) -> None:
        folder = _FOLDER.search(group)
        project = self._project or (self._project_of(folder[1].strip()) if folder else None)
        updated = max(_UPDATED.findall(group), default="")
        for heading, section in _split(_SECTION, group) if title else [("", group)]:
            kind = Kind.PROCEDURE if heading.lower().startswith("failures") else None
            for passage in () if re.match(r"Task \d", heading) else passages(section):
                text = _TASK_REFERENCES.sub("", passage.text)
                # Where no project confines it, only the group's title says what it is about.
                self._add(
                    "codex",
                    file,
                    f"{title}: {text}" if title and not project else text,
                    kind,
                    project,
                    updated,
                )

    def _files(self, *files: Path) -> Iterator[tuple[Path, str, str]]:
        """Yield each file with its front matter and its body, unless Slowwave exported it."""
        for file in filter(Path.is_file, files):
            try:
                text = file.read_text(encoding="utf-8-sig").replace("\xa0", " ")
            except (OSError, UnicodeDecodeError) as error:
                self._found.problems.append(f"{file} cannot be read as UTF-8 text: {error}")
                continue
            front = _FRONT_MATTER.match(text)
            if NOTICE in text or (front and _field(front[1], "slowwave-id")):
                self._found.warnings.append(f"{file} is left out, since Slowwave exported it.")
            else:
                yield (file, front[1], text[front.end() :]) if front else (file, "", text)

    def _add(
        self, origin: str, file: Path, text: str, kind: Kind | None, project: str | None, at: str = ""
    ) -> None:
        self._found.add(
            str(file),
            text=text,
            kind=kind,
            scope={"user": self._user, "project": project},
            imported_from=origin,
            confirmed_at=at or file.stat().st_mtime,
        )


def _field(front_matter: str, name: str) -> str:
    """Return a field at any depth. Models write these by hand, often with a stray colon that YAML would refuse."""
    found = re.search(
        rf"^([ \t]*){name}:[ \t]*(?:[>|][+-]?\s)?(.*(?:\n\1[ \t]+\S.*)*)", front_matter, re.MULTILINE
    )
    return " ".join(found[2].split()).strip("\"'") if found else ""


def _split(heading: re.Pattern[str], text: str) -> list[tuple[str, str]]:
    """Return each heading's title with the text under it."""
    parts = heading.split(text)
    return list(zip(map(str.strip, parts[1::2]), parts[2::2], strict=True))
