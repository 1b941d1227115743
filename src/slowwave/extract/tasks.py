"""The two things that a model is asked: each a prompt, a schema and a record that checks the reply."""

from dataclasses import dataclass
from functools import cached_property
from importlib.resources import files
from typing import Any, Generic, Literal, TypeVar, get_args

from pydantic import ValidationError

from slowwave.extract.provider import BadReply
from slowwave.records.base import Record
from slowwave.records.extraction import Verdict
from slowwave.records.scope import Level
from slowwave.search.tokens import count_tokens

Label = Literal["fact", "preference", "procedure", "request"]
Reply = TypeVar("Reply", bound=Record)


class Statement(Record):
    cites: list[int]
    kind: Label
    scope: Level = Level.USER
    text: str


class Memories(Record):
    memories: list[Statement]


class Ruling(Record):
    pair: int
    verdict: Verdict


class Verdicts(Record):
    verdicts: list[Ruling]


@dataclass(frozen=True)
class Task(Generic[Reply]):
    name: str
    prompt: str
    schema: dict[str, Any]
    reply: type[Reply]

    @cached_property
    def tokens(self) -> int:
        """Some providers charge for the schema too."""
        return count_tokens(self.prompt) + len(str(self.schema)) // 3

    def read(self, content: str) -> Reply:
        """The reply's JSON object, which a model without a JSON mode may wrap in thoughts or a fence."""
        answer = content.rpartition("</think>")[2] if content.lstrip().startswith("<think>") else content
        try:
            return self.reply.model_validate_json(answer[answer.find("{") : answer.rfind("}") + 1])
        except ValidationError as error:
            fault = (
                "not valid JSON" if error.errors()[0]["type"] == "json_invalid" else "JSON of another shape"
            )
            raise BadReply(f"the model's reply was {fault}") from None


def _task(name: str, reply: type[Reply], **fields: dict[str, Any]) -> Task[Reply]:
    """Pydantic's own schema has references and titles, which cost tokens and which some providers reject."""
    (key,) = reply.model_fields
    schema = _object(**{key: {"type": "array", "items": _object(**fields)}})
    return Task(name, (files("slowwave.prompts") / f"{name}.md").read_text("utf-8").strip(), schema, reply)


def _object(**fields: dict[str, Any]) -> dict[str, Any]:
    return {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}


EXTRACT = _task(
    "extract",
    Memories,
    cites={"type": "array", "items": {"type": "integer"}},
    kind={"type": "string", "enum": list(get_args(Label))},
    scope={"type": "string", "enum": [level.value for level in Level]},
    text={"type": "string"},
)
JUDGE = _task(
    "judge",
    Verdicts,
    pair={"type": "integer"},
    verdict={"type": "string", "enum": [verdict.value for verdict in Verdict]},
)
