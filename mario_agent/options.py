"""Typed, validated and frozen options. Their names are the flags, the keys of a config file and Python's keywords."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, field_validator
from pydantic.fields import FieldInfo
from pydantic_core import PydanticCustomError

from wrappers.errors import InputError, suggestion
from wrappers.game.stages import parse_stages, stage_names
from wrappers.threads import MOST_THREADS

DOTTED_THOUSANDS = re.compile(r"[1-9]\d{0,2}(\.\d{3})+")  # 100.000 is a hundred in one country, and not in the next


def _not_a_switch(value: Any) -> Any:
    if isinstance(value, bool):
        raise PydanticCustomError("switch", "It takes a number")
    return value


def _read_whole(value: Any) -> Any:
    """As people write large numbers: 1e6, 1_000_000 or 1,000,000."""
    if not isinstance(value, str):
        return _not_a_switch(value)
    if DOTTED_THOUSANDS.fullmatch(value):
        raise PydanticCustomError("dots", f"The dot could mean thousands or a fraction. Write {value.replace('.', '')}")
    if re.fullmatch(r"\d+(\.\d+)?[eE]\+?\d{1,2}", value):
        return float(value)
    return value.replace(",", "") if re.fullmatch(r"[1-9]\d{0,2}(,\d{3})+", value) else value


def _read_stages(value: Any) -> str:
    parse_stages(value)
    return ",".join(stage_names(value))


Whole = Annotated[int, Field(ge=0, lt=2**53), BeforeValidator(_read_whole)]
Count = Annotated[int, Field(ge=1, lt=2**53), BeforeValidator(_read_whole)]
Number = Annotated[float, BeforeValidator(_not_a_switch)]
Positive = Annotated[float, Field(gt=0), BeforeValidator(_not_a_switch)]
NonNegative = Annotated[float, Field(ge=0), BeforeValidator(_not_a_switch)]
Share = Annotated[float, Field(ge=0, le=1), BeforeValidator(_not_a_switch)]
Episodes = Annotated[Count, Field(le=100_000)]
Cores = Annotated[Count, Field(le=MOST_THREADS)]
Stages = Annotated[str, BeforeValidator(_read_stages)]
UserPath = Annotated[Path, AfterValidator(Path.expanduser)]
Device = Literal["auto", "cpu", "cuda", "mps"]


def setting(default: Any, description: str, **command_line: Any) -> Any:
    return Field(default, description=description, json_schema_extra=command_line)


def flag(name: str) -> str:
    return "--" + name.removeprefix("as_").replace("_", "-")  # pydantic has taken the name "json"


def is_none(value: Any) -> bool:
    """Neither a command line nor TOML has a null."""
    return value is None or (isinstance(value, str) and value in ("None", "none"))


class Options(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @field_validator("*", mode="before")
    @classmethod
    def _read_none(cls, value: Any) -> Any:
        return None if is_none(value) else value

    @classmethod
    def read(cls, values: Mapping[str, Any]) -> Self:
        """A bad value gets an InputError of one line."""
        try:
            return cls(**values)
        except ValidationError as error:
            raise InputError(cls._explain(error)) from None

    @classmethod
    def take(cls, values: dict[str, Any]) -> Self:
        """Read those of `values` that are this class's, and remove them."""
        return cls.read({name: values.pop(name) for name in cls.model_fields if name in values})

    @classmethod
    def own_fields(cls) -> dict[str, FieldInfo]:
        """Without those that it inherits."""
        inherited = {name for base in cls.__bases__ for name in getattr(base, "model_fields", ())}
        return {name: field for name, field in cls.model_fields.items() if name not in inherited}

    @classmethod
    def _explain(cls, error: ValidationError) -> str:
        problem = error.errors()[0]
        message = problem["msg"].removeprefix("Value error, ")
        if problem["type"] == "value_error":
            return message
        name = str(problem["loc"][0])
        if problem["type"] == "extra_forbidden":
            return f"There is no setting {name!r}.{suggestion(name, cls.model_fields)}"
        return f"{flag(name)} cannot be {problem['input']!r:.60}: {message[0].lower()}{message[1:]}."
