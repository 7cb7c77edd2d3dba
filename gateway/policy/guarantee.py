"""What a profile promises about one question's automated answers, for whatever checks it."""

from dataclasses import dataclass

from gateway.core.decision import Question, ScoringConfig
from gateway.policy.parts import Part
from gateway.policy.pins import ProfileModel
from gateway.policy.risks import Risk
from gateway.policy.row_sketch import RowSketch

# With more of its rows from an earlier fit, a certificate mostly speaks of that fit's traffic.
_MOST_OLD_ROWS = 0.5


class Provenance(Part):
    """When a question was fitted, and to which rows. Older profiles say less."""

    created: str | None
    rows_sha256: str | None
    rows: RowSketch | None

    def is_newer_than(self, other: "Provenance") -> bool:
        if (self.created or "") < (other.created or ""):
            return False
        if self.rows and other.rows:
            return self.rows.share_in(other.rows) <= _MOST_OLD_ROWS
        return self.rows_sha256 is None or self.rows_sha256 != other.rows_sha256


@dataclass(frozen=True, slots=True)
class Guarantee:
    # A digest of the question's fit, so a new fit is a new guarantee.
    key: str
    # The question's id in the profile.
    name: str
    question: Question
    max_error: float
    provenance: Provenance
    # The model whose answers were the labels. The bound is then on disagreement with it.
    teacher: ProfileModel | None = None
    # Set where the teacher is the profile's own model: how it is read past the profile, whose head would
    # otherwise check itself.
    teacher_scoring: ScoringConfig | None = None
    # Each option's share of the answers at the fit, in canonical order. Older profiles don't say.
    mix: tuple[float, ...] | None = None
    option_risks: tuple[Risk, ...] = ()
