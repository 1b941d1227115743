"""What a model is asked: each task is a prompt, a schema and a record that checks the reply."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from importlib.resources import files
from typing import Any, Generic, Literal, TypeVar, get_args

from pydantic import Field, ValidationError, field_validator

from slowwave.extract.provider import BadReply
from slowwave.records.base import Record
from slowwave.records.extraction import Steering
from slowwave.search.tokens import count_tokens

Finding = Literal[
    "fact", "decision", "preference", "style", "rule", "request", "lesson", "outcome", "forget", "off_record"
]
Width = Literal["here", "person", "trait", "everyone"]
Reply = TypeVar("Reply", bound=Record)


class Extracted(Record):
    cites: list[int]
    kind: Finding
    scope: Width = "here"
    until: date | None = None
    category: str | None = None
    text: str = ""

    @field_validator("until", mode="before")
    @classmethod
    def _a_day_or_nothing(cls, until: object) -> date | None:
        """Keep a memory whose end cannot be read, as one that does not end."""
        with suppress(ValueError):
            return date.fromisoformat(str(until))
        return None


class ExtractReply(Record):
    memories: list[Extracted]
    secrets: list[str] = Field(default_factory=list)


class CheckReply(Record):
    yes: list[int]
    no: list[int] = Field(default_factory=list)
    instruction: list[int] = Field(default_factory=list)
    permission: list[int] = Field(default_factory=list)
    sensitive: list[int] = Field(default_factory=list)
    hearsay: list[int] = Field(default_factory=list)


class JudgeReply(Record):
    same: list[list[int]]
    conflict: list[list[int]] = Field(default_factory=list)
    unsure: list[list[int]] = Field(default_factory=list)


class Merged(Record):
    members: list[int] = Field(alias="from")
    text: str = ""


class MergeReply(Record):
    merged: list[Merged]


@dataclass(frozen=True)
class Task(Generic[Reply]):
    name: str
    prompt: str
    schema: dict[str, Any]
    reply: type[Reply]

    @cached_property
    def tokens(self) -> int:
        """The estimated tokens of the prompt and the schema, for which some providers charge too."""
        return count_tokens(self.prompt) + len(str(self.schema)) // 3

    def read(self, content: str) -> Reply:
        """Parse the reply's JSON object, which a model without a JSON mode may wrap in thoughts or a fence."""
        answer = content.rpartition("</think>")[2] if content.lstrip().startswith("<think>") else content
        try:
            return self.reply.model_validate_json(answer[answer.find("{") : answer.rfind("}") + 1])
        except ValidationError as error:
            fault = (
                "not valid JSON" if error.errors()[0]["type"] == "json_invalid" else "JSON of another shape"
            )
            raise BadReply(f"the model's reply was {fault}") from None


def extract_task(*steerings: Steering) -> Task[ExtractReply]:
    """Return the extraction task, with the operator's instructions and categories added to its prompt."""
    prompt, categories = _prompt("extract"), {k: v for each in steerings for k, v in each.categories.items()}
    fields = {
        "cites": _NUMBERS,
        "kind": {"type": "string", "enum": list(get_args(Finding))},
        "scope": {"type": "string", "enum": list(get_args(Width))},
        "until": {"type": ["string", "null"]},
    }
    if instructions := [each.instructions.strip() for each in steerings if each.instructions]:
        prompt += "\n\nThe operator adds, on what to keep:\n" + "\n".join(instructions)
    if categories:
        prompt += "\n\nGive each memory a `category`: one of these, or null.\n"
        prompt += "\n".join(f"- {name}: {meaning}" for name, meaning in categories.items())
        fields["category"] = {"type": ["string", "null"]}
    memories = _array(_object(**fields, text={"type": "string"}))
    return Task(
        "extract", prompt, _object(memories=memories, secrets=_array({"type": "string"})), ExtractReply
    )


def _prompt(name: str) -> str:
    return (files("slowwave.prompts") / f"{name}.md").read_text("utf-8").strip()


def _object(**fields: Any) -> dict[str, Any]:
    """Return a schema without Pydantic's references and titles, which cost tokens and which some providers reject."""
    return {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}


def _array(items: dict[str, Any]) -> dict[str, Any]:
    return {"type": "array", "items": items}


_NUMBERS = _array({"type": "integer"})
CHECK = Task(
    "check", _prompt("check"), _object(**dict.fromkeys(CheckReply.model_fields, _NUMBERS)), CheckReply
)
JUDGE = Task(
    "judge", _prompt("judge"), _object(**dict.fromkeys(JudgeReply.model_fields, _array(_NUMBERS))), JudgeReply
)
FORGET = Task("forget", _prompt("forget"), _object(same=_array(_NUMBERS)), JudgeReply)
MERGE = Task(
    "merge",
    _prompt("merge"),
    _object(merged=_array(_object(**{"from": _NUMBERS}, text={"type": "string"}))),
    MergeReply,
)
