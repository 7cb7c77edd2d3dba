"""The report of a fit, which `fit`, `calibrate`, `inspect` and Python all give: a profile without its weights."""

from pydantic import Field

from gateway.policy.evidence import Evidence
from gateway.policy.pins import EncoderPin
from gateway.policy.policy import Method, Policy
from gateway.policy.profile import Profile, ProfileHeading, ProfileQuestion, QuestionHeading

_HAD_REPEATS = (
    "An earlier release certified it with repeated rows counted once, so its bound may not hold on traffic with "
    "repeats. Run fit or calibrate again on the same file."
)


class QuestionReport(QuestionHeading):
    method: Method
    learner: str | None = Field(description="That of its head, if it has one.")
    tuned_on_rows: int | None = Field(description="Set if the head's encoder is tuned.")
    certified: bool = Field(description="Whether any answer can have x_review false.")
    threshold: float | None = Field(description="The last stage's. `policy` has each stage's.")
    accuracy: float | None = Field(
        description="On the rows set aside or, if none passed, in cross-validation."
    )
    automated: float | None = Field(description="The share of the rows set aside that needs no review.")
    keeps_text: bool = Field(description="Whether the profile holds the text of its rows.")
    refit_due: str | None = Field(description="Why it should be fitted again, if it should.")
    policy: Policy
    evidence: Evidence


class FitReport(ProfileHeading):
    encoder: EncoderPin | None
    questions: list[QuestionReport]
    notes: list[str] = Field(
        default=[], description="What the run had to say of its rows. A profile has none."
    )
    left_out: list[str] = Field(default=[], description="Why some questions of the rows were not fitted.")

    @classmethod
    def of(cls, profile: Profile) -> "FitReport":
        encoders = (question.head.encoder for question in profile.questions if question.head)
        return cls(
            **{name: getattr(profile, name) for name in ProfileHeading.model_fields},
            encoder=next(filter(None, encoders), None),
            questions=list(map(_question_report, profile.questions)),
        )


def refit_advice(entry: ProfileQuestion) -> str | None:
    had_repeats = entry.upgraded and entry.upgraded.had_repeats
    return f"A refit is due. {_HAD_REPEATS}" if had_repeats and entry.policy.is_certified else None


def _question_report(entry: ProfileQuestion) -> QuestionReport:
    figures = entry.evidence.unseen or entry.evidence.out_of_fold
    return QuestionReport(
        **{name: getattr(entry, name) for name in QuestionHeading.model_fields},
        method=entry.policy.method,
        learner=entry.head.learner if entry.head else None,
        tuned_on_rows=int(entry.head.settings["tuned_on_rows"])
        if entry.head and entry.head.adapter
        else None,
        certified=entry.policy.is_certified,
        threshold=entry.policy.stages[-1].threshold,
        accuracy=figures.accuracy if figures else None,
        automated=entry.evidence.automated,
        keeps_text=bool(entry.head and entry.head.texts),
        refit_due=refit_advice(entry),
        policy=entry.policy,
        evidence=entry.evidence,
    )
