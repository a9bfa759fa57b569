"""The base of every value that crosses the wire or is stored."""

from typing import Any

from pydantic import BaseModel, ConfigDict
from pydantic.alias_generators import to_camel

JsonObject = dict[str, Any]


class Value(BaseModel):
    # Unknown fields are ignored, so that either side of the wire may be the newer one.
    model_config = ConfigDict(
        frozen=True,
        alias_generator=to_camel,
        validate_by_name=True,
        defer_build=True,
    )

    def to_wire(self) -> JsonObject:
        """Return the JSON form: camelCase names, nulls left out."""
        return self.model_dump(mode="json", by_alias=True, exclude_none=True)


class UserError(Exception):
    """Something the user can put right. The message names the cause and the fix."""
