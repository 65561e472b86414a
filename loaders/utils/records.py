"""Typed records that are stored as JSON."""

from typing import Any

from pydantic import BaseModel, ConfigDict


class Record(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True)

    def to_dict(self) -> dict[str, Any]:
        """As plain values, without the fields that are `None`."""
        return self.model_dump(exclude_none=True)
