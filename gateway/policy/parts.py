"""The base of what a profile is made of."""

from pydantic import BaseModel, ConfigDict


class Part(BaseModel):
    # Strict, because a threshold of false would become 0 and send nothing to review. A field that we
    # don't know may be what its threshold was certified with.
    model_config = ConfigDict(allow_inf_nan=False, frozen=True, strict=True, extra="forbid", defer_build=True)
