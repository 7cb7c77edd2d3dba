"""Exactly which models a profile was fitted with."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import Field

from gateway.policy.parts import Part


class ProfileIdentity(Part):
    """What a fit is valid for: a part of the server's identity. An older profile lacks the later ones."""

    model: str
    tokenizer: str | None = Field(description="A digest of the vocabulary. Null for a System One server.")
    backend: str
    prompt_version: int
    narrow_canvas: bool = Field(default=False, description="Nemotron's canvases had no padding.")
    adapter: str | None = Field(default=None, description="A LoRA adapter on the model.")
    canvas_tokens: int | None = Field(default=None, description="The width of one question's canvas.")
    mask_token: int | None = None
    dtype: str | None = Field(default=None, description="The precision, where the backend says.")
    upstream: str | None = Field(
        default=None, description="A digest of a System One server's own identity, if it states one."
    )

    @classmethod
    def within(cls, identity: Mapping[str, Any]) -> "ProfileIdentity":
        return cls(**{name: identity[name] for name in cls.model_fields if name in identity})


class ProfileModel(Part):
    """A cascade's stage or a teacher, as it was at the fit."""

    name: str
    identity: ProfileIdentity
    profiles: str | None = Field(description="For a teacher: a digest of its own profiles, if it had any.")

    @classmethod
    def of(cls, name: str, identity: Mapping[str, Any], with_profiles: bool) -> "ProfileModel":
        profiles = identity["profile"] if with_profiles else None
        return cls(name=name, identity=ProfileIdentity.within(identity), profiles=profiles)


class EncoderPin(Part):
    """The sentence encoder whose vectors a head was fitted to."""

    source: str = Field(description="A Hugging Face name, or a folder.")
    revision: str | None
    sha256: str = Field(description="Of its network, its tokenizer and its weights.")
    weights: Literal["onnx", "safetensors"] = Field(default="onnx", description="Which of its files are run.")
    window: Annotated[int, Field(ge=8)] = Field(description="The tokens that it reads at once.")
    pooling: Literal["mean", "cls", "max", "lasttoken"]
    prompt: str = Field(default="", description="It goes before each text.")
    lowercase: bool = False
