"""The decorator of every public call. It reports a misspelt keyword, and attaches the notices to the result."""

import inspect
from collections.abc import Callable
from difflib import get_close_matches
from functools import wraps
from typing import Any, cast

from kg.errors import UnknownKeywordError
from kg.methods import METHODS
from kg.methods.parameters import collect_settings, find_parameter_field
from loaders import collect_notices


def list_parameters(function: Callable[..., Any]) -> tuple[str, ...]:
    """`inspect.signature` would evaluate the annotations, and so their lazy imports."""
    code = inspect.unwrap(function).__code__
    return tuple(code.co_varnames[: code.co_argcount + code.co_kwonlyargcount])


def wrap_public_call[Call: Callable[..., Any]](call: Call) -> Call:
    """If the call has `param`, a method's parameter may also be a keyword of its own, as in `dimensions=64`."""
    parameters = list_parameters(call)

    @wraps(call)
    def run_call(*arguments: Any, **keywords: Any) -> Any:
        for name in [name for name in keywords if name not in parameters]:
            if "param" not in parameters or not any(find_parameter_field(name, method) for method in METHODS.values()):
                hint = "".join(f" Did you mean {match!r}?" for match in get_close_matches(name, parameters, 1))
                hint += " For many queries, call rank_many()." if name == "queries" else ""
                raise UnknownKeywordError(f"{call.__name__}() has no keyword {name!r}.{hint}", option=name)
            keywords["param"] = collect_settings(keywords.get("param"), **{name: keywords.pop(name)})
        with collect_notices() as notices:
            result = call(*arguments, **keywords)
        if hasattr(type(result), "notices"):
            result.notices = notices
        return result

    return cast(Call, run_call)
