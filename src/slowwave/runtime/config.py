"""The settings in slowwave.toml. All are optional, and one that is not known is an error."""

import tomllib
from datetime import UTC, date, datetime
from hashlib import sha256
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args, get_origin
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from cronsim import CronSim, CronSimError
from pydantic import (
    BeforeValidator,
    Field,
    HttpUrl,
    NonNegativeFloat,
    PositiveInt,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    field_validator,
    model_validator,
)
from pydantic_core import ErrorDetails

from slowwave.errors import Invalid
from slowwave.records.base import Name, Strict, explain
from slowwave.records.enums import LEFT_OUT, Role, Sensitivity
from slowwave.records.extraction import Budget, ModelSettings, Price, Steering
from slowwave.records.live import LiveSettings
from slowwave.records.policy import Days, Rule
from slowwave.records.scope import DEFAULT_TENANT
from slowwave.records.work import Settings, TenantSettings

IDLE_SECONDS = 300


class FromMetadata(Strict):
    metadata: Name


def _fixed_or_from_metadata(value: object, validate: ValidatorFunctionWrapHandler) -> object:
    try:
        return validate(value)
    except ValidationError:
        raise ValueError('give a fixed value in quotes, or { metadata = "KEY" }') from None


Mapped = Annotated[Name | FromMetadata | None, WrapValidator(_fixed_or_from_metadata)]


class Source(Steering):
    name: Name
    path: Path | None = None
    live: LiveSettings | None = None
    tenant: Mapped = None
    user: Mapped = None
    session: Mapped = None
    project: Mapped = None
    case: Mapped = None
    agent: Mapped = None
    team: Mapped = None
    workspace: Mapped = None
    customers: bool = False
    trust_scripts: bool = False
    """Prompts given to `claude -p`, `codex exec` and their SDKs come from a person."""
    idle_seconds: NonNegativeFloat = IDLE_SECONDS

    @model_validator(mode="after")
    def _has_one_origin(self) -> Self:
        if (self.path is None) == (self.live is None):
            raise ValueError("a source needs either `path` or `live`")
        return self


class EmbedderSettings(Strict):
    name: str | None = None
    """A LiteLLM embedding model. Without one, the local model is used."""
    api_base: str | None = None


class Schedule(Strict):
    cron: str = "0 2 * * *"
    timezone: str = "UTC"

    @field_validator("cron")
    @classmethod
    def _is_a_cron(cls, cron: str) -> str:
        try:
            if len(cron.split()) != 5:
                raise CronSimError("It needs five fields")
            next(CronSim(cron, datetime.now(UTC)))
        except (CronSimError, StopIteration) as error:
            cause = str(error) or "It never comes due"
            raise ValueError(f"{cron!r} is no cron schedule, such as '0 2 * * *'. {cause}") from None
        return cron

    @field_validator("timezone")
    @classmethod
    def _is_a_zone(cls, name: str) -> str:
        try:
            ZoneInfo(name)
        except (ZoneInfoNotFoundError, OSError):
            raise ValueError(f"{name!r} is no IANA time zone, such as Europe/Lisbon") from None
        return name

    def day(self, at: datetime) -> date:
        return at.astimezone(ZoneInfo(self.timezone)).date()

    def previous(self, at: datetime) -> datetime:
        return next(CronSim(self.cron, at.astimezone(ZoneInfo(self.timezone)), reverse=True))

    def describe(self, at: datetime) -> str:
        due = next(CronSim(self.cron, at.astimezone(ZoneInfo(self.timezone))))
        return f"{self.cron} in {self.timezone}, next on {due:%Y-%m-%d at %H:%M}"


class Limits(Strict):
    body_megabytes: PositiveInt = 32
    requests_per_minute: PositiveInt = 30_000
    """For each key."""
    cached_memories: PositiveInt = 120_000
    """How many memories and history passages the server keeps ready for search. One takes about 6 kB."""


class Review(Strict):
    second_person: bool = False
    """A proposal for a shared scope needs a reviewer other than its speaker."""
    public_url: HttpUrl | None = None
    """The address at which reviewers reach the pages, when that is through a proxy or a host name."""
    webhook: HttpUrl | None = None
    """Gets counts and a link when new proposals wait."""
    webhook_minutes: float = Field(default=15, ge=0, le=525_600)
    """The least time between two messages."""

    @field_validator("public_url")
    @classmethod
    def _is_an_origin(cls, url: HttpUrl | None) -> HttpUrl | None:
        if url and (url.path != "/" or url.query or url.fragment or url.username or url.password):
            raise ValueError("give the scheme and host alone, as in https://memory.example.com")
        return url

    @property
    def origin(self) -> str | None:
        return str(self.public_url).rstrip("/") if self.public_url else None


class GroupGrant(Strict):
    """The role that a group's members have. With no scope field, it is in the whole tenant."""

    group: Name
    role: Role
    tenant: Name = DEFAULT_TENANT
    project: Name | None = None
    case: Name | None = None
    agent: Name | None = None
    team: Name | None = None
    workspace: Name | None = None
    sensitivity: Sensitivity = Sensitivity.INTERNAL
    private: bool = False

    @field_validator("group")
    @classmethod
    def _is_one_group(cls, group: str) -> str:
        if "," in group:
            raise ValueError("a proxy separates groups with commas, so a name cannot hold one")
        return group


class SingleSignOn(Strict):
    """Sign-in to the review pages through an authenticating proxy. It is on once it has a grant."""

    grants: list[GroupGrant] = Field(default_factory=list)
    user_header: Name = "X-Forwarded-Email"
    groups_header: Name = "X-Forwarded-Groups"
    sign_out_url: str = Field(default="/oauth2/sign_out", pattern="^(/|https?://)")


class Logs(Strict):
    format: Literal["text", "json"] = "text"


class Retention(Strict):
    session_days: Days = 90
    """Session text and rejected candidates go this long after intake."""
    stale_days: Days = 90
    """A memory that was neither used nor confirmed for this long is marked stale."""
    unconfirmed_days: Days = 90
    """Unverified episodes and tentative requests go after this long."""


class Backup(Strict):
    folder: Path | None = None
    """Where backups go unless a path is named. Default: beside the data directory, with `-backups` added."""
    nightly: bool = False
    """A running server makes a backup each night, and at its start if it missed the last one."""
    hour: int = Field(4, ge=0, le=23)
    """When, in `schedule.timezone`."""
    keep: int = Field(7, ge=1)
    """How many nightly backups are kept. No other backup is ever deleted."""


class Tenant(Strict):
    """One tenant's settings. `Config` fills in what they leave out."""

    model: ModelSettings = Field(default_factory=ModelSettings)
    budget: Budget = Field(default_factory=Budget)
    """Its own daily cap. The shared one holds too."""
    retention: Retention = Field(default_factory=Retention)
    policy: list[Rule] = Field(default_factory=list)
    """Rows that are added to the shared ones."""


class Config(Strict):
    model: ModelSettings = Field(default_factory=ModelSettings)
    embedder: EmbedderSettings = Field(default_factory=EmbedderSettings)
    budget: Budget = Field(default_factory=Budget)
    schedule: Schedule = Field(default_factory=Schedule)
    limits: Limits = Field(default_factory=Limits)
    review: Review = Field(default_factory=Review)
    sso: SingleSignOn = Field(default_factory=SingleSignOn)
    logs: Logs = Field(default_factory=Logs)
    retention: Retention = Field(default_factory=Retention)
    backup: Backup = Field(default_factory=Backup)
    projects: dict[str, Annotated[str, BeforeValidator(lambda name: LEFT_OUT if name is False else name)]] = (
        Field(default_factory=dict)
    )
    """Aliases: a path or remote, and the project that it belongs to. False leaves it out of memory."""
    sources: list[Source] = Field(default_factory=list)
    policy: list[Rule] = Field(default_factory=list)
    prices: dict[str, Price] = Field(default_factory=dict)
    """By model name. They come before LiteLLM's table."""
    tenants: dict[Name, Tenant] = Field(default_factory=dict)

    @property
    def revision(self) -> str:
        """A hash that changes with the settings that workers use."""
        used = self.model_dump_json(
            include={"model", "budget", "prices", "tenants", "sources"}, exclude_unset=True
        )
        return sha256(used.encode()).hexdigest()[:16]

    def for_workers(self) -> Settings:
        steered = (source for source in self.sources if source.instructions or source.categories)
        return Settings(
            model=self.model,
            daily=self.budget,
            sources={s.name: Steering(instructions=s.instructions, categories=s.categories) for s in steered},
            prices=self.prices,
            tenants={
                name: TenantSettings(
                    model=self.model_of(name), daily=own.budget, own_endpoint=own.model.chooses_endpoint
                )
                for name, own in self.tenants.items()
            },
            revision=self.revision,
        )

    def model_of(self, tenant: str) -> ModelSettings:
        own = self.tenants.get(tenant)
        return own.model.inheriting(self.model) if own else self.model

    def policy_of(self, tenant: str) -> list[Rule]:
        own = self.tenants.get(tenant)
        return [*self.policy, *own.policy] if own else self.policy

    def retention_of(self, tenant: str) -> Retention:
        if (own := self.tenants.get(tenant)) is None:
            return self.retention
        return self.retention.model_copy(update=own.retention.model_dump(exclude_unset=True))

    def budget_of(self, tenant: str) -> Budget:
        """Return a tenant's own daily cap, without the shared one."""
        own = self.tenants.get(tenant)
        return own.budget if own else Budget()

    @field_validator("model", "embedder")
    @classmethod
    def _has_a_usable_address(cls, settings: ModelSettings | EmbedderSettings) -> object:
        if fault := _address_fault(settings):
            raise ValueError(fault)
        return settings

    @model_validator(mode="after")
    def _tenants_have_usable_addresses(self) -> Self:
        for tenant in self.tenants:
            if fault := _address_fault(self.model_of(tenant)):
                raise ValueError(f"tenants.{tenant}.model: {fault}")
        return self

    @model_validator(mode="after")
    def _source_names_agree(self) -> Self:
        names = [source.name for source in self.sources]
        if repeated := next((name for name in names if names.count(name) > 1), None):
            raise ValueError(f"two sources are named {repeated!r}")
        rules = [*self.policy, *(rule for tenant in self.tenants.values() for rule in tenant.policy)]
        if unknown := next((r.source for r in rules if r.source and r.source not in names), None):
            raise ValueError(f"the policy names the source {unknown!r}, which is not configured")
        return self


def _address_fault(settings: ModelSettings | EmbedderSettings) -> str | None:
    if settings.api_base and not settings.name:
        return "`api_base` needs a `name`, such as openai/NAME"
    if settings.api_base and not settings.api_base.lower().startswith(("http://", "https://")):
        return "`api_base` must start with http:// or https://"
    if isinstance(settings, ModelSettings) and settings.checker and not settings.name:
        return "`checker` needs a `name`, the model whose statements it checks"
    return None


def load_config(path: Path) -> Config:
    try:
        config = Config.model_validate(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except FileNotFoundError:
        return Config()
    except ValidationError as error:
        raise Invalid(f"{path}: {'; '.join(map(_explained, error.errors()[:5]))}") from None
    except (OSError, ValueError) as error:
        raise Invalid(f"{path}: {error}") from None
    for source in config.sources:
        source.path = source.path and path.parent / source.path.expanduser()
    return config


def _explained(error: ErrorDetails) -> str:
    """Explain a validation error in the terms of the TOML file."""
    place, line = error["loc"], explain([error]).replace("Value error, ", "")
    if error["type"] == "extra_forbidden":
        return f"{line}, and the [table] above it. Known here: {', '.join(_names_in(place[:-1]))}"
    if error["type"] == "list_type" and (len(place) == 1 or place[-1] == "policy"):
        table = ".".join(map(str, place))
        return f"{table}: start each one with [[{table}]], in double brackets"
    if error["type"] == "string_pattern_mismatch" and str(place[-1]).endswith("key_env"):
        return f"{'.'.join(map(str, place))}: give the name of an environment variable, not the key itself"
    return line


def _names_in(place: tuple[int | str, ...]) -> list[str]:
    table: Any = Config
    for name in place:
        if get_origin(table) is dict:
            table = get_args(table)[1]
        elif isinstance(name, str):
            table = table.model_fields[name].annotation
            table = table if get_origin(table) is dict else next(iter(get_args(table)), table)
    return list(table.model_fields)
