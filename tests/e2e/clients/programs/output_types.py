"""The types that each library is asked to fill."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field


class Ticket(BaseModel):
    team: Literal["billing", "shipping"] = Field(description="Which team?")
    refund: bool = Field(description="Is a refund due?")


class Refund(BaseModel):
    """Pay them back."""

    kind: Literal["refund"]
    whole: bool


class Forward(BaseModel):
    kind: Literal["forward"]
    team: Literal["billing", "shipping"]


class Plan(BaseModel):
    first: Annotated[Refund | Forward, Field(discriminator="kind")]
    then: Ticket | Refund | None
    mentions: dict[Literal["card", "fee"], bool]


class Summary(BaseModel):
    text: str
