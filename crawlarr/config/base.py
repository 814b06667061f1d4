"""What keys are declared with: their usual types, their traits, and the model."""

from enum import Enum, auto
from pathlib import Path
from typing import Annotated, Any, get_args

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    PlainSerializer,
    SecretStr,
    WithJsonSchema,
)
from pydantic.alias_generators import to_camel

from crawlarr.config import spellings, values


class Trait(Enum):
    """What else is true of a key. A key names its traits in its `Annotated` type."""

    SCOPE = auto()  # it decides which URLs a run meets
    PATH = auto()  # in a file, it is relative to that file
    CREDENTIAL = auto()  # it never follows a URL argument to another host
    SELECTOR = auto()  # in a file, a `#` in it must not become a comment unnoticed
    LOCAL = auto()  # it concerns only this machine, so workers need not see it


def schema_or_text(*kinds: str | dict[str, Any]) -> WithJsonSchema:
    """One of these kinds, any text, or nothing."""
    options = [{"type": kind} if isinstance(kind, str) else kind for kind in kinds]
    return WithJsonSchema({"anyOf": [*options, {"type": "string"}, {"type": "null"}]})


def schema_only(*kinds: dict[str, Any]) -> WithJsonSchema:
    """One of these `spellings`, or nothing."""
    return WithJsonSchema({"anyOf": [*kinds, {"type": "null"}]})


Read = BeforeValidator
TEXTS = {"type": "array", "items": {"type": "string"}}
AS_DURATION = PlainSerializer(values.show_duration, when_used="json-unless-none")

Flag = Annotated[bool, Read(values.flag), schema_only(spellings.FLAG)]
Count = Annotated[int, Read(values.count(0)), schema_only(spellings.count(0))]
PositiveCount = Annotated[int, Read(values.count(1)), schema_only(spellings.count(1))]
Connections = Annotated[int, Read(values.count(1, 1000)), schema_only(spellings.count(1, 1000))]
Patterns = Annotated[
    tuple[Annotated[str, Read(values.pattern)], ...],
    Read(values.listed),
    schema_only(spellings.PATTERNS),
]
SecretUrl = Annotated[SecretStr | None, Read(values.optional(values.web_url)), schema_or_text()]
OptionalPath = Annotated[Path | None, Read(values.optional(values.path)), schema_or_text()]


class Model(BaseModel):
    """A group of settings."""

    model_config = ConfigDict(
        alias_generator=to_camel, extra="forbid", frozen=True, defer_build=True
    )

    @classmethod
    def keys(cls, trait: Trait | None = None) -> list[str]:
        return [to_camel(name) for name in cls.names(trait)]

    @classmethod
    def names(cls, trait: Trait | None = None) -> list[str]:
        fields = cls.model_fields.items()
        return [name for name, field in fields if trait is None or trait in field.metadata]

    @classmethod
    def group(cls, key: str) -> "type[Model] | None":
        """The model of a key that holds further keys."""
        hint = next((f.annotation for f in cls.model_fields.values() if f.alias == key), None)
        kinds = (kind for kind in get_args(hint) if isinstance(kind, type))
        return next((kind for kind in kinds if issubclass(kind, Model)), None)
