"""The report's two charts, as SVG. They hold numbers only, never a caller's text."""

from collections.abc import Sequence

from gateway.dialects.shared.requests import Json
from gateway.jobs.evaluation import metrics
from gateway.jobs.evaluation.figures import percent
from gateway.jobs.evaluation.metrics import Prediction

_LEFT, _TOP, _WIDTH, _HEIGHT = 52, 12, 330, 250
_TICKS = (0, 0.25, 0.5, 0.75, 1)
_MOST_POINTS = 400
# The error of fewer answers than this swings so far that it would set the scale.
_FEWEST_ROWS, _LEAST_SHARE = 20, 0.05


def reliability_diagram(predictions: Sequence[Prediction]) -> str:
    bins = metrics.reliability(predictions)
    marks = [
        _line([(0, 0), (1, 1)], "ideal"),
        _line([(one.confidence, one.accuracy) for one in bins], "curve"),
    ]
    for rows, confidence, accuracy in bins:
        low, high = metrics.wilson_interval(round(accuracy * rows), rows)
        marks.append(_line([(confidence, low), (confidence, high)], "interval"))
        marks.append(
            _dot(confidence, accuracy, f"{rows} rows: stated {confidence:.1%}, right {accuracy:.1%}")
        )
    return _chart("Reliability diagram", "Probability of the answer", "Share right", 1, marks)


def risk_coverage_curve(predictions: Sequence[Prediction], chosen: Json | None) -> str:
    """`chosen` is what the profile or the suggested threshold accepts."""
    rows = len(predictions)
    least = min(max(_FEWEST_ROWS, _LEAST_SHARE * rows), rows / 2)
    cuts = [cut for cut in metrics.risk_coverage(predictions) if cut.rows >= least]
    cuts = cuts[:: -(1 + len(cuts) // _MOST_POINTS)][::-1]
    worst = max(chosen["error"] if chosen else 0, cuts[-1].interval[1], *(cut.error for cut in cuts))
    top = next(top for top in (0.04, 0.08, 0.2, 0.4, 0.6, 0.8, 1) if worst <= top)
    lower, upper = ([(cut.rows / rows, min(1, cut.interval[end] / top)) for cut in cuts] for end in (0, 1))
    marks = [
        _line([*lower, *reversed(upper)], "band"),
        _line([(cut.rows / rows, cut.error / top) for cut in cuts], "curve"),
    ]
    for cut in dict.fromkeys(next(cut for cut in cuts if cut.rows >= share * rows) for share in _TICKS[1:]):
        title = (
            f"From {cut.threshold}: {percent(cut.rows / rows)} automated, {percent(cut.error)} of them wrong"
        )
        marks.append(_dot(cut.rows / rows, cut.error / top, title))
    if chosen:
        title = f"{percent(chosen['share'])} automated, {percent(chosen['error'])} of them wrong"
        marks.append(_dot(chosen["share"], chosen["error"] / top, title, "chosen"))
    return _chart("Risk-coverage curve", "Share automated, surest first", "Share of those wrong", top, marks)


def _chart(title: str, across: str, up: str, top: float, marks: Sequence[str]) -> str:
    frame = []
    for tick in _TICKS:
        frame += [
            _line([(0, tick), (1, tick)], "grid"),
            f'<text x="{_x(tick)}" y="{_y(0) + 18}">{tick:.0%}</text>',
            f'<text class="end" x="{_LEFT - 7}" y="{_y(tick) + 4}">{tick * top:.0%}</text>',
        ]
    return (
        f'<svg viewBox="0 0 {_LEFT + _WIDTH + 20} {_TOP + _HEIGHT + 44}" role="img" aria-label="{title}">'
        f'{"".join(frame)}<text x="{_x(0.5)}" y="{_y(0) + 38}">{across}</text>'
        f'<text transform="translate(11 {_y(0.5)}) rotate(-90)">{up}</text>{"".join(marks)}</svg>'
    )


def _line(points: Sequence[tuple[float, float]], kind: str) -> str:
    listed = " ".join(f"{_x(x)},{_y(y)}" for x, y in points)
    return f'<polyline class="{kind}" points="{listed}"/>'


def _dot(x: float, y: float, title: str, kind: str = "") -> str:
    return f'<circle class="{kind}" cx="{_x(x)}" cy="{_y(y)}" r="4.5"><title>{title}</title></circle>'


def _x(share: float) -> float:
    return round(_LEFT + share * _WIDTH, 1)


def _y(share: float) -> float:
    return round(_TOP + (1 - share) * _HEIGHT, 1)
