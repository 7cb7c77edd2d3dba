"""A System One server whose answers are remembered on disk, so that no row is paid for twice."""

from collections.abc import Sequence
from typing import Any

from gateway.config.settings import Settings
from gateway.core.decision import Doubt, Estimate, Item
from gateway.core.reads import Media
from gateway.engines.base import Call
from gateway.engines.systemone.replies import Answered
from gateway.engines.systemone.server import SystemOneServer
from gateway.models.read_cache.engine import count_hits
from gateway.models.read_cache.spot_checks import SpotChecks
from gateway.models.read_cache.store import Store, digest
from gateway.policy import doubts


class CachedServer(SystemOneServer):
    def __init__(self, settings: Settings, store: Store) -> None:
        super().__init__(settings)
        self._address = settings.upstream
        self._store = store
        self._checks = SpotChecks()

    async def ask(self, state: str, items: Sequence[Item], media: Sequence[Media], call: Call) -> Answered:
        model = self.model
        assert model is not None
        asked: list[object] = [state, [item.question for item in items], [one.data_url for one in media]]
        # Answers that were kept without their label mass can't stand for those that have one.
        asked += ["label mass"] * model.gives_label_mass
        key = digest(["systemone", self._address, self.asked_for, model.name, model.identity, *asked])

        async def ask_again() -> list[float]:
            again = await SystemOneServer.ask(self, state, items, media, call)
            return [share for one in again.estimates for share in one.probabilities]

        if (found := self._store.get(key)) and await self._checks.still_holds(
            found, [share for entry in found["answers"] for share in entry[0]], ask_again
        ):
            count_hits(len(items))
            masses = found.get("masses", [None] * len(items))
            estimates = [
                _restored(mass, *entry) for mass, entry in zip(masses, found["answers"], strict=True)
            ]
            return Answered(model.name, estimates, *found["tokens"])
        answered = await super().ask(state, items, media, call)
        # An answer that the server gave in trouble is not what it would say again.
        if self.model is model and not any(one.doubt and one.doubt.is_trouble for one in answered.estimates):
            kept = [
                [one.probabilities, one.review, one.tiebreak, one.reported_low_mass, *(one.doubt or ())]
                for one in answered.estimates
            ]
            tokens = [answered.input_tokens, answered.output_tokens]
            masses = [one.label_mass for one in answered.estimates]
            self._store.put(
                {key: {"answers": kept, "masses": masses, "tokens": tokens, "run": self._checks.run}}
            )
        return answered


def _restored(
    mass: float | None, given: list[float], review: bool | None, order: list[int], low_mass: bool, *doubt: Any
) -> Estimate:
    return Estimate(
        tuple(given),
        mass,
        "systemone",
        automated=review is False,
        doubt=Doubt(*doubt) if doubt else doubts.UPSTREAM if review else None,
        tiebreak=tuple(order),
        reported_low_mass=low_mass,
    )
