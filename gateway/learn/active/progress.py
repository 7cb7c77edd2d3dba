"""What the page shows of the outlooks, and how the effort is divided between rows that teach and rows that certify."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from gateway.core.errors import shorten
from gateway.learn.active.outlook import MORE_LABELS, Gain, Outlook, Point, gain_from_teaching

# The share of the rows that are random, while teaching adds more, and while certifying does.
_FEW_RANDOM, _MANY_RANDOM = 0.2, 0.6
# Of automation, from MORE_LABELS.
_WORTH_GOING_ON = 0.01
_WORTH_CERTIFYING = 0.2
# A point is kept when the labels have grown so much since the last.
_GROWTH, _LEAST_GROWTH = 1.03, 10


@dataclass
class Progress:
    # By the question's id.
    points: dict[str, list[Point]]
    outlooks: Mapping[str, Outlook] = field(default_factory=dict)

    def note(self, outlooks: Mapping[str, Outlook], teaching: Mapping[str, int]) -> None:
        self.outlooks = outlooks
        for name, one in outlooks.items():
            point = Point(
                teaching[name] + one.random,
                teaching[name],
                one.accuracy,
                one.automated(one.random),
                one.potential,
            )
            points = [earlier for earlier in self.points.get(name, ()) if earlier.labels < point.labels]
            if len(points) > 1 and points[-1].labels < max(
                points[-2].labels * _GROWTH, points[-2].labels + _LEAST_GROWTH
            ):
                points.pop()
            self.points[name] = [*points, point]

    @property
    def random_share(self) -> float:
        """Whichever kind of label adds more gets most of the effort."""
        return _MANY_RANDOM if any(map(self._needs_random_most, self.outlooks)) else _FEW_RANDOM

    def questions(self, names: Sequence[str]) -> list[dict[str, Any]]:
        return [
            {
                "id": name,
                "points": [
                    {"labels": one.labels, "accuracy": one.accuracy, "automated": one.automated}
                    for one in self.points.get(name, ())
                ],
                "next_100": gain._asdict() if (gain := self._gain(name)) else None,
                "bounds": [
                    {"bound": risk.title, "random_labels_needed": needed}
                    for risk, needed in (
                        self.outlooks[name].random_labels_needed() if name in self.outlooks else {}
                    ).items()
                ],
            }
            for name in names
        ]

    def advice(self, names: Sequence[str]) -> tuple[bool, str]:
        """Whether it is time to stop, and why."""
        needs = [
            (needed, risk.title, name)
            for name, one in self.outlooks.items()
            for risk, needed in one.random_labels_needed().items()
        ]
        if needs and (most := max(needs))[0]:
            of = f" of {shorten(most[2], 60)!r}" * (len(names) > 1)
            return (
                False,
                f"Go on. The bound on the {most[1]}{of} still needs about {most[0]:,} more random labels.",
            )
        gains = [gain for name in names if (gain := self._gain(name))]
        if len(gains) < len(names):
            return False, "Go on. It is too early to say what more labels would add."
        if (added := max(one.automated for one in gains)) >= _WORTH_GOING_ON:
            return False, f"{MORE_LABELS} more labels would automate about {added:.0%} more of the rows."
        if not all(self.points[name][-1].automated for name in names):
            return False, "Hardly any answer is sure enough for this bound yet. Go on, or raise --max-error."
        return (
            True,
            f"You can finish. {MORE_LABELS} more labels would automate under {_WORTH_GOING_ON:.0%} more.",
        )

    def _gain(self, name: str) -> Gain | None:
        if name not in self.outlooks or (taught := gain_from_teaching(self.points[name])) is None:
            return None
        share = self.random_share
        return Gain(
            taught.accuracy * (1 - share),
            taught.automated * (1 - share) + self._gain_from_random(name) * share,
        )

    def _gain_from_random(self, name: str) -> float:
        """Over twice as many, since the errors that a test allows grow in steps."""
        outlook = self.outlooks[name]
        return (
            max(0.0, outlook.automated(outlook.random + 2 * MORE_LABELS) - outlook.automated(outlook.random))
            / 2
        )

    def _needs_random_most(self, name: str) -> bool:
        outlook, points = self.outlooks[name], self.points[name]
        if (taught := gain_from_teaching(points)) is None:
            return False
        # A bound that can't pass yet is worth more than any accuracy, once there is something to certify.
        lacks = max(outlook.random_labels_needed().values())
        if lacks and points[-1].teaching >= MORE_LABELS and points[-1].potential > _WORTH_CERTIFYING:
            return True
        return self._gain_from_random(name) > taught.automated + taught.accuracy
