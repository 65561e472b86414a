"""The error classes, and the functions that format messages and emit notices."""

from loaders import ErrorCode, InputError, KgrankError, format_count, format_list, format_option, format_usage, log

__all__ = [
    "BatchNameInUseError",
    "InputError",
    "KgrankError",
    "StoreError",
    "UnknownKeywordError",
    "UnknownLayerError",
    "format_count",
    "format_list",
    "format_option",
    "format_usage",
    "log",
]


class StoreError(KgrankError):
    """The database cannot be reached, opened or used as requested."""

    code: ErrorCode = "store_error"


class BatchNameInUseError(StoreError):
    """Another batch was saved under the default name that this one had selected."""

    code: ErrorCode = "name_in_use"


class UnknownKeywordError(InputError, TypeError):
    """A call got a keyword that it does not have."""

    code: ErrorCode = "invalid_option"


class UnknownLayerError(InputError, KeyError):
    """`network[name]` for a layer that the network lacks."""

    code: ErrorCode = "unknown_name"
    __str__ = Exception.__str__  # a KeyError would put the message in quotes
