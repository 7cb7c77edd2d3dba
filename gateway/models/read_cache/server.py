"""A System One server whose answers are remembered on disk, so that no row is paid for twice."""

from collections.abc import Sequence

from gateway.config.settings import Settings
from gateway.core.decision import Estimate, Item
from gateway.core.reads import Media
from gateway.engines.base import Call
from gateway.engines.systemone.replies import Answered
from gateway.engines.systemone.server import SystemOneServer
from gateway.models.read_cache.engine import count_hits
from gateway.models.read_cache.store import Store, digest


class CachedServer(SystemOneServer):
    def __init__(self, settings: Settings, store: Store) -> None:
        super().__init__(settings)
        self._address = settings.upstream
        self._store = store

    async def ask(self, state: str, items: Sequence[Item], media: Sequence[Media], call: Call) -> Answered:
        model = self.model
        assert model is not None
        asked = [state, [item.question for item in items], [one.data_url for one in media]]
        key = digest(["systemone", self._address, self.asked_for, model.name, model.identity, *asked])
        if found := self._store.get(key):
            count_hits(len(items))
            estimates = [
                Estimate(
                    tuple(given),
                    None,
                    "systemone",
                    review=review,
                    tiebreak=tuple(order),
                    reported_low_mass=low,
                )
                for given, review, order, low in found["answers"]
            ]
            return Answered(model.name, estimates, *found["tokens"])
        answered = await super().ask(state, items, media, call)
        # An answer that the server gave in trouble is not what it would say again.
        if self.model is model and not any(one.review_reason for one in answered.estimates):
            kept = [
                [one.probabilities, one.review, one.tiebreak, one.reported_low_mass]
                for one in answered.estimates
            ]
            self._store.put(
                {key: {"answers": kept, "tokens": [answered.input_tokens, answered.output_tokens]}}
            )
        return answered
