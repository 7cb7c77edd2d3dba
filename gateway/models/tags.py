"""Lets a model that knows only the three standard types answer a question of tags."""

from gateway.core.decision import Decision, Outcome, Question, ScoringConfig
from gateway.core.errors import InvalidRequestError
from gateway.core.tags import as_nouls, as_tags, noul_for, places_of
from gateway.engines.base import Call
from gateway.models.capacity import Capacity
from gateway.models.model import Model, Wrapper
from gateway.models.scoring_search import Search
from gateway.models.workload import characters_of, compute_for

# The least that showing one earlier answer takes.
_LINK_CHARACTERS = 40


class WithTags(Wrapper):
    def __init__(self, model: Model, max_reads: int, max_characters: int) -> None:
        super().__init__(model)
        self._max_reads = max_reads
        self._max_characters = max_characters

    async def answer(self, decision: Decision, call: Call) -> Outcome:
        nouls = await self._as_nouls(decision)
        outcome = await self.wrapped.answer(nouls, call)
        return outcome if nouls is decision else as_tags(decision, outcome)

    async def capacity(self, decision: Decision) -> Capacity:
        return await self.wrapped.capacity(await self._as_nouls(decision))

    def scorings(self, question: Question, search: Search) -> list[ScoringConfig]:
        is_tags = question.kind == "tags"
        return self.wrapped.scorings(noul_for(question, question.options[0]) if is_tags else question, search)

    async def _as_nouls(self, decision: Decision) -> Decision:
        if not (tags := [item.question for item in decision.items if item.question.kind == "tags"]):
            return decision
        places = places_of(decision.items)
        if (reads := places[-1].stop) > self._max_reads:
            reason = (
                f"each tag takes a read, which makes {reads}, and the cap is {self._max_reads}. Send fewer."
            )
            raise InvalidRequestError(("questions",), reason, "too_many_reads")
        size = sum(len(question.instructions or "") * len(question.options) for question in tags)
        for item, own in zip(decision.items, places, strict=True):
            size += _LINK_CHARACTERS * len(own) * sum(len(places[at]) for at in item.depends_on)
        if size > self._max_characters:
            reason = (
                "each tag repeats its question's instructions and the answers that it depends on, which makes the "
                "request too large. Shorten them, or send fewer tags."
            )
            raise InvalidRequestError(("questions",), reason, "too_long")
        return await compute_for(size + characters_of(decision), lambda: as_nouls(decision))
