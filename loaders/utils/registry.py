"""Classes by name, imported on first access, so that `--help` can list the names without importing them."""

from collections.abc import Iterator, Mapping
from pkgutil import resolve_name
from typing import cast

from .errors import InputError
from .messages import format_list


class Registry[Member](Mapping[str, type[Member]]):
    def __init__(self, noun: str, package: str, paths: Mapping[str, str]):
        """Each of `paths` is `module:Class`, relative to `package`."""
        self.noun, self.package, self.paths = noun, package, dict(paths)

    def __getitem__(self, name: str) -> type[Member]:
        return cast(type[Member], resolve_name(f"{self.package}.{self.paths[name]}"))

    def __iter__(self) -> Iterator[str]:
        return iter(self.paths)

    def __len__(self) -> int:
        return len(self.paths)

    def get_by_name(self, requested_name: str) -> type[Member]:
        """Ignores case and hyphens."""
        for name in self:
            if name.replace("-", "") == requested_name.lower().replace("-", ""):
                return self[name]
        raise InputError(
            f"There is no {self.noun} {requested_name!r}. Choose from {format_list(self, 40)}.",
            code="unknown_name",
            name=requested_name,
            choices=list(self),
        )
