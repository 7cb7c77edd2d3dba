"""What a fit measured of one question. No answer depends on it, and a profile before version 5 lacks some."""

from pydantic import Field

from gateway.policy.parts import Part
from gateway.policy.risks import Risk


class Figures(Part):
    accuracy: float
    log_loss: float
    calibration_error: float
    micro_f1: float | None = Field(default=None, description="For tags.")


class Trial(Part):
    """The last policy that passed its test or, if none did, the first that was tried."""

    accepted: int = Field(description="The rows that it automated.")
    errors: int
    passed: bool


class BoundTrial(Part):
    """One option's bound, in the same test: on the sample that failed or, if none did, on traffic."""

    risk: Risk
    counted: int = Field(description="For recall the option's rows, and for precision its automated answers.")
    missed: int
    passed: bool


class OptionFigures(Part):
    """If nothing is automated, the last three count all the answers."""

    name: str
    rows: int = Field(description="Those that are labelled with it.")
    automated: int = Field(description="Of those rows.")
    missed: int = Field(description="Those that were automated without it.")
    answered: int = Field(description="The automated answers that have it.")
    right: int = Field(description="Of those answers.")


class StageShare(Part):
    name: str
    threshold: float | None
    asked: float = Field(description="The share of the rows that reach it.")
    answered: float = Field(description="The share of the rows that it automates.")
    cost: float


class Evidence(Part):
    rows: int | None = None
    messages: int | None = Field(default=None, description="The rows, with near copies counted once.")
    random_rows: int | None = Field(default=None, description="Set if not all were drawn at random.")
    options_without_rows: list[str] = Field(default=[])
    fitting_rows: int | None = Field(default=None, description="The rows that were not set aside.")
    compared_on_rows: int | None = None
    methods: dict[str, Figures] = Field(default={}, description="Each one tried, in cross-validation.")
    learners: dict[str, Figures] = Field(
        default={}, description="Each one tried, on rows that it had not learned."
    )
    passed_to_encoder: float | None = Field(
        default=None, description="The share that token vectors don't answer."
    )
    tuning_may_help: bool = Field(
        default=False, description="It was not tried, for want of the `tune` extra."
    )
    out_of_scope_rows: int = 0
    without_profile: Figures | None = Field(default=None, description="The language model's own answers.")
    out_of_fold: Figures | None = Field(default=None, description="The chosen method, in cross-validation.")
    withheld_messages: int = Field(default=0, description="Frequent messages that are never automated.")
    withheld_rows: int = 0
    certifying_rows: int = Field(default=0, description="Rows drawn at random, repeats included.")
    certifying_rows_unread: int = Field(default=0, description="More that --model-rows kept from the test.")
    certifying_messages: int = Field(default=0, description="Messages of which no near copy was learned.")
    trial: Trial | None = Field(default=None, description="On the certifying rows.")
    trial_on_messages: Trial | None = Field(default=None, description="On the certifying messages.")
    option_bounds: list[BoundTrial] = Field(
        default=[], description="Those of --min-recall and --min-precision."
    )
    options: list[OptionFigures] = Field(
        default=[], description="On the rows of `unseen`, or else `out_of_fold`."
    )
    unseen: Figures | None = Field(default=None, description="On the certifying rows, if the test passed.")
    automated: float | None = Field(default=None, description="Their share that needs no review.")
    rows_needed: int | None = Field(default=None, description="If it failed: about how many might pass.")
    mix: list[float] | None = Field(default=None, description="Each option's share of the answers.")
    stages: list[StageShare] = Field(default=[])
    cost: float | None = Field(default=None, description="Of a row, over all the stages.")
    cost_in_seconds: bool = False
