"""Validated options. A bad value raises an `InputError` that names the option."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, InstanceOf, ValidationError

from loaders.layer import normalise_node_type
from loaders.tables.source import TableSource

from .errors import InputError
from .keywords import drop_none_values
from .messages import format_option


def _to_list(value: Any) -> Any:
    if isinstance(value, str):
        return [part.strip() for part in value.split(",")]
    return value if isinstance(value, list | tuple) else [value]


type OneOrMany[Item] = Annotated[list[Item], BeforeValidator(_to_list)]  # also accepts a scalar, or "a,b"
TableFile = InstanceOf[TableSource] | Path
NodeType = Annotated[str, AfterValidator(normalise_node_type)]


class OptionError(InputError):
    def __init__(self, option: str, problem: str):
        self.option, self.problem = option, problem
        super().__init__(f"{format_option(option)} {problem}", code="invalid_option", option=option)

    def __reduce__(self) -> tuple[Any, ...]:  # picklable, for Dask workers
        return type(self), (self.option, self.problem)


class Options(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True, coerce_numbers_to_str=True
    )

    def __init__(self, **values: Any):
        try:
            super().__init__(**drop_none_values(**values))
        except ValidationError as error:
            # A union field fails once per member; prefer the member whose type matched.
            problem = min(
                error.errors(),
                key=lambda detail: (detail["type"] != "extra_forbidden", detail["type"].endswith("_type")),
            )
            option, rule = str(problem["loc"][0]), problem["msg"].removeprefix("Input ")
            if problem["type"] == "extra_forbidden":
                accepted = ", ".join(name.strip("_") for name in type(self).model_fields) or "no options"
                raise OptionError(
                    option, f"does not apply to {self.describe_subject()}, which accepts {accepted}."
                ) from None
            if problem["type"] == "missing":
                raise OptionError(option, "is missing." if len(problem["loc"]) == 1 else "needs more values.") from None
            if problem["type"] == "value_error":
                raise OptionError(option, f"is invalid: {rule.removeprefix('Value error, ')}") from None
            raise OptionError(option, f"{rule}, got {problem['input']!r}.") from None

    @classmethod
    def describe_subject(cls) -> str:
        return str(getattr(cls, "name", "this call"))
