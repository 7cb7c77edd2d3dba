"""What a calibration found, in words."""

from collections.abc import Sequence

from gateway.core.errors import shorten
from gateway.core.layers.calibration import Windowing
from gateway.data.row import listed
from gateway.jobs.evaluation import metrics
from gateway.learn.binomial import errors_allowed
from gateway.learn.dataset import Dataset
from gateway.learn.procedure import Calibration, fewest_rows_to_certify
from gateway.learn.threshold import Budget
from gateway.policy.format import ProfileWindows

_FIGURES = {
    "accuracy": metrics.accuracy,
    "log loss": metrics.log_loss,
    "calibration error": metrics.calibration_error,
}


def describe(dataset: Dataset, calibration: Calibration, budget: Budget) -> list[str]:
    fit, scoring = calibration.fit, calibration.fit.scoring
    lines = [*without_rows(dataset.options_without_rows), *only_in_windows(dataset.windowing)]
    if dataset.repeats:
        conflicts = f", {dataset.conflicts:,} of them with another label" if dataset.conflicts else ""
        lines.append(f"Left out as repeats of an earlier state: {dataset.repeats:,}{conflicts}.")
    if calibration.fitted:
        smoothing = f", smoothing {fit.smoothing:.2f}" if fit.smoothing else ""
        lines.append(
            f"Read by {scoring.method}, layout {scoring.layout}, prior {scoring.prior:g}, orders {scoring.orders}, "
            f"variants {'on' if scoring.variants else 'off'}. Temperature {fit.temperature:.3g}, "
            f"largest bias {max(map(abs, fit.bias)):.2f}{smoothing}."
        )
        lines.append(f"{'':18} without  out of fold")
        lines += [
            f"{name:18} {figure(calibration.before):7.3f}  {figure(calibration.after):11.3f}"
            for name, figure in _FIGURES.items()
        ]
    else:
        figures = ", ".join(f"{name} {figure(calibration.before):.3f}" for name, figure in _FIGURES.items())
        lines.append(f"No fit was better out of sample, so the answers stay as they are: {figures}.")
    lines += _no_threshold(calibration, budget) if fit.threshold is None else _threshold(calibration, budget)
    heading = f"{shorten(dataset.id)}: {dataset.question.kind}, {len(dataset.cases):,} distinct rows"
    return [heading, *(f"  {line}" for line in lines)]


def _threshold(calibration: Calibration, budget: Budget) -> list[str]:
    trial, rows = calibration.trial, calibration.certifying_rows
    return [
        f"{trial.accepted / rows:.0%} can be automated: answers with a top probability of "
        f"{trial.threshold:.4g} or more.",
        f"Of {rows:,} rows that the fit didn't see, that accepts {trial.accepted:,} with {trial.errors:,} wrong: "
        f"an error of {claim(budget)}.",
    ]


def _no_threshold(calibration: Calibration, budget: Budget) -> list[str]:
    trial, rows, least = calibration.trial, len(calibration.before), fewest_rows_to_certify(budget)
    lines = [f"Nothing can be automated at an error of {claim(budget)}. Every answer will need review."]
    if errors_allowed(calibration.certifying_rows, *budget) >= 0:
        lines.append(
            f"Of {calibration.certifying_rows:,} rows that the fit didn't see, the most promising threshold "
            f"accepts {trial.accepted:,} with {trial.errors:,} wrong."
        )
    return [*lines, rows_advice(rows, calibration.rows_needed, least)]


def rows_advice(rows: int, needed: int | None, least: int) -> str:
    """One figure: the estimate for answers like these or, without one, the least for any."""
    if needed:
        about = max(float(f"{needed:.2g}"), least)
        return f"{rows:,} rows are too few for answers like these: it needs about {about:,.0f}."
    if rows < least:
        return f"{rows:,} rows are too few: it needs at least {least:,}, even with no wrong answer."
    return (
        "Even the surest answers seem too often wrong, so more rows are unlikely to help. "
        "Raise --max-error, or use a better model."
    )


def only_in_windows(windows: Windowing | ProfileWindows | None) -> list[str]:
    if windows is None:
        return []
    return [
        f'It holds for requests with "window_tokens": {windows.tokens} and "combine": "{windows.combine}".'
    ]


def without_rows(options: Sequence[str]) -> list[str]:
    warning = (
        "Warning: no row is labelled {}. Such an option is known by its name alone, and the guarantee doesn't "
        "cover traffic that has it."
    )
    return [warning.format(listed(options))] if options else []


def claim(budget: Budget) -> str:
    return f"at most {budget.max_error * 100:g}%, with {(1 - budget.risk) * 100:g}% confidence"
