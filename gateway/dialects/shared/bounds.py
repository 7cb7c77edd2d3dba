"""What /v1/models says is certified of a question's automated answers."""

from pydantic import Field

from gateway.dialects.shared.wire import Wire
from gateway.policy.risks import OptionMeasure


class OptionBound(Wire):
    measure: OptionMeasure
    option: str
    least: float


class Bound(Wire):
    id: str = Field(description="The question's, in its profile.")
    question_key: str = Field(description="A digest of its type, instructions and options.")
    max_error: float
    options: list[OptionBound] = Field([], description="Those of --min-recall and --min-precision.")
