"""The method registry. A new method needs a module in this package and an entry in `METHODS`.

The classes are also attributes of the package, as in `kg.methods.RwrMh(restart=0.5)`.
"""

from typing import Any

from loaders import Registry

from .parameters import Settings, convert_to_fields
lazy from .base import Method

METHODS: Registry[Method] = Registry(
    "method",
    __name__,
    {
        "rwr-mh": "rwr_mh:RwrMh",
        "learned": "learned:Learned",
        "match": "match:Match",
        "rwr": "rwr:Rwr",
        "rwrh": "rwr:Rwrh",
        "n2v": "node2vec:Node2vec",
        "n2vh": "node2vec:Node2vecH",
        "diamond": "diamond:Diamond",
        "genepanda": "genepanda:GenePanda",
        "idlp": "idlp:Idlp",
        "consensus": "consensus:Consensus",
        "degree": "degree:Degree",
    },
)
DEFAULT_METHOD = "rwr-mh"
_NAMES_BY_CLASS = {path.partition(":")[2]: name for name, path in METHODS.paths.items()}


def get_method_class(method: str | Method | type[Method]) -> type[Method]:
    if isinstance(method, str):
        return METHODS.get_by_name(method)
    return method if isinstance(method, type) else type(method)


def make_method(method: str | Method, settings: Settings = (), rng: int = 0) -> Method:
    """Create a method by name, or copy one, with `settings` added. `rng` is the default random seed."""
    method_class = get_method_class(method)
    explicit_fields = {} if isinstance(method, str | type) else method.model_dump(exclude_unset=True)
    defaults = {"rng": rng} if "rng" in method_class.model_fields else {}
    return method_class(**defaults | convert_to_fields(method_class, [*explicit_fields.items(), *settings]))


def __getattr__(name: str) -> Any:
    if name not in _NAMES_BY_CLASS:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return METHODS[_NAMES_BY_CLASS[name]]


def __dir__() -> list[str]:
    return ["METHODS", *_NAMES_BY_CLASS]
