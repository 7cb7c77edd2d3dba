"""What the reply of every dialect may carry beside its answers."""

from pydantic import Field

from gateway.dialects.shared.wire import Wire


class DecisionReply(Wire):
    x_decision_id: str | None = Field(None, description="With --records: the id of this decision's record.")
    x_ignored: list[str] | None = Field(
        None,
        description="The request's fields that had no effect, as dotted paths: the first 20, then a count.",
    )
