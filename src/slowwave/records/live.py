"""The `live` table of a source: a tracing service to pull from."""

from datetime import date, datetime, time
from typing import Literal, Self
from uuid import UUID

from pydantic import Field, HttpUrl, NonNegativeFloat, PositiveFloat, field_validator, model_validator

from slowwave.records.base import Name, Strict, Time


class LiveSettings(Strict):
    service: Literal["langfuse", "langsmith"]
    url: HttpUrl | None = None
    """Without one, the address in the service's own environment variable, else its cloud."""
    key_env: str | None = Field(default=None, pattern=r"^[A-Za-z_]\w*$")
    """The variable that holds the secret key: LANGFUSE_SECRET_KEY or LANGSMITH_API_KEY by default."""
    public_key_env: str = Field(default="LANGFUSE_PUBLIC_KEY", pattern=r"^[A-Za-z_]\w*$")
    project: Name | None = None
    """The name of the LangSmith project. Langfuse keys belong to one project already."""
    workspace_id: UUID | None = None
    """The LangSmith workspace, which an organization's key needs. By default LANGSMITH_WORKSPACE_ID."""
    start: Time | None = None
    """Nothing earlier is read. Without it, the first pull goes back 30 days."""
    environments: list[Name] = Field(default_factory=list)
    """A trace must be in one of these."""
    tags: list[Name] = Field(default_factory=list)
    """A trace must have all of these."""
    overlap_seconds: NonNegativeFloat = Field(default=3600, le=365 * 86400)
    """How far each pull reaches back before the last one's end, for traces that arrive late."""
    requests_per_minute: PositiveFloat = 30

    @field_validator("start", mode="before")
    @classmethod
    def _a_day_starts_at_midnight(cls, start: object) -> object:
        return datetime.combine(start, time()) if type(start) is date else start

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if (self.service == "langsmith") != bool(self.project):
            raise ValueError("`project` is needed for LangSmith, and only there")
        if self.url and (self.url.username or self.url.password):
            raise ValueError("`url` may hold no credentials; name their variable in `key_env`")
        return self
