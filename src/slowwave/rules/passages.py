"""A Markdown document as passages that can be recalled one by one."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from textwrap import dedent
from typing import TYPE_CHECKING

from slowwave.records.memory import Memory

if TYPE_CHECKING:
    from markdown_it.tree import SyntaxTreeNode

_FRONT_MATTER = re.compile(r"\A---[ \t]*\n[\w-]+:.*?\n(?:---|\.\.\.)[ \t]*(?:\n|\Z)", re.DOTALL)
_BULLET = re.compile(r"\A(\s*)[-*+](?=\s)")
_FORBIDDING = re.compile(r"\b(?:don['’]?ts?|not|never|avoid|forbidden|anti-?patterns?)\b", re.IGNORECASE)


@dataclass(frozen=True)
class DocumentPassage:
    heading: str
    body: str
    line: int
    steps: bool = False
    """It holds a numbered list."""

    @property
    def text(self) -> str:
        """The body with its heading before it, since a passage is recalled alone."""
        if not self.heading:
            return self.body
        own_line = re.match(r"\d+[.)]\s|```|~~~|\|", self.body)
        return f"{self.heading}:\n{self.body}" if own_line else f"{self.heading}: {self.body}"


def passages(markdown: str) -> list[DocumentPassage]:
    """Split Markdown into paragraphs and bullets. A numbered list, table or code block stays with its introduction."""
    from markdown_it import MarkdownIt
    from markdown_it.tree import SyntaxTreeNode

    text = re.sub(r"\r\n?", "\n", markdown.lstrip("\ufeff").replace("\xa0", " "))
    text = _FRONT_MATTER.sub(lambda match: "\n" * match[0].count("\n"), text)
    reader = _MarkdownSplitter(text.split("\n"))
    for node in SyntaxTreeNode(
        MarkdownIt("commonmark").enable("table").disable("inline").parse(text)
    ).children:
        reader.read(node)
    return list({passage.text: passage for passage in reader.found if passage.body}.values())


def without_heading(memory: Memory) -> str:
    """Return a passage's text without its heading, unless a heading such as "Never" reverses its meaning."""
    bodies = (piece.wording for piece in memory.evidence if piece.wording)
    body = next((body for body in bodies if memory.text.endswith(body)), memory.text)
    return memory.text if _FORBIDDING.search(memory.text.removesuffix(body)) else body


class _MarkdownSplitter:
    def __init__(self, lines: list[str]) -> None:
        self.found: list[DocumentPassage] = []
        self._lines = lines
        self._headings: dict[str, str] = {}
        self._previous = ""

    def read(self, node: "SyntaxTreeNode") -> None:
        if node.type == "heading":
            title = " ".join(node.children[0].content.split()).strip("*_: ")
            self._headings = {tag: text for tag, text in self._headings.items() if tag < node.tag}
            self._headings[node.tag] = "" if title.lower().endswith(".md") else title
        elif node.type == "bullet_list":
            self.found += list(self._bullets(node))
        elif node.type == "paragraph":
            self._add(node, " ".join(self._source(node).split()))
        elif node.type == "html_block":
            self._add(node, re.sub(r"<!--.*?(?:-->|\Z)", "", self._source(node), flags=re.DOTALL).strip())
        elif node.type != "hr":
            self._attach(node)
        self._previous = node.type

    def _bullets(self, node: "SyntaxTreeNode") -> Iterator[DocumentPassage]:
        introduced = self._previous == "paragraph" and self.found[-1].body.rstrip("*_").endswith(":")
        heading = self._heading(self.found.pop().body.strip("*_:") if introduced else "")
        for item in node.children:
            body = dedent(_BULLET.sub(r"\1 ", self._source(item))).strip()
            plain = all(child.type == "paragraph" for child in item.children)
            yield DocumentPassage(heading, " ".join(body.split()) if plain else body, _line(item))

    def _attach(self, node: "SyntaxTreeNode") -> None:
        steps = node.type == "ordered_list"
        if self._previous in ("paragraph", "ordered_list") or (self._previous == "fence" and steps):
            last = self.found.pop()
            self.found.append(
                DocumentPassage(
                    last.heading, f"{last.body}\n{self._source(node)}", last.line, last.steps or steps
                )
            )
        else:
            self._add(node, self._source(node), steps)

    def _add(self, node: "SyntaxTreeNode", body: str, steps: bool = False) -> None:
        self.found.append(DocumentPassage(self._heading(), body, _line(node), steps))

    def _heading(self, introduction: str = "") -> str:
        trail = [title for title in self._headings.values() if title][-2:]
        return " › ".join(filter(None, [*trail, introduction]))

    def _source(self, node: "SyntaxTreeNode") -> str:
        start, end = node.map or (0, 0)
        return dedent("\n".join(line.rstrip() for line in self._lines[start:end])).strip("\n")


def _line(node: "SyntaxTreeNode") -> int:
    return node.map[0] + 1 if node.map else 0
