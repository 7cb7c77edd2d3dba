"""Several models as one. Each question goes from stage to stage, as its policy says."""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from gateway.concurrency import compute
from gateway.config.settings import Settings
from gateway.core.decision import Answerer, Decision, Estimate, Item, Outcome
from gateway.core.errors import BackendUnavailableError, GatewayError, InvalidRequestError, shorten
from gateway.core.state.places import text_of
from gateway.engines.base import Call
from gateway.models.capacity import Capacity, least_of
from gateway.models.cascade_run import CascadeRun
from gateway.models.escalation import Escalation
from gateway.models.identity import Identity, cascade_identity
from gateway.models.learned import LearnedModel
from gateway.models.model import InBulk, Model, Wrapper
from gateway.models.workload import characters_of, compute_for
from gateway.policy import doubts
from gateway.policy.matching import Match, Matcher
from gateway.policy.policy import HEAD, OWN_MODEL, Policy
from gateway.policy.routing import USUAL, Circumstances, screen
from gateway.policy.store import ProfileStore

_NO_MODEL = "The profile was certified with a language model, and the gateway has none (--backend none)."
# A stage that has failed so many requests in a row counts as down, until it answers one.
_FAILURES_TO_BE_DOWN = 3


class Cascade(Wrapper):
    """A model under its profiles: their heads come first, and then that model. So a lone model is a cascade too."""

    def __init__(
        self,
        name: str,
        model: Model,
        members: Mapping[str, Model],
        profiles: ProfileStore,
        escalate_below: float = 0,
    ) -> None:
        """`members` are by their stages' names, in order. It is like `model` in all but its answers."""
        super().__init__(model)
        self._name = name
        self._members = members
        self._profiles = profiles
        self._escalate_below = escalate_below
        self._failures: Counter[str] = Counter()

    @property
    def names(self) -> list[str]:
        return self.wrapped.names or (self._members[HEAD].names if self._profiles.has_heads else [])

    def can_answer(self, decision: Decision, item: Item) -> bool:
        return any(member.can_answer(decision, item) for member in self._members.values())

    async def answer(self, decision: Decision, call: Call) -> Outcome:
        ways = await compute_for(characters_of(decision), lambda: self._ways(decision, call))
        name = self._name or next(iter(self.names), "")
        return await CascadeRun(name, self._members, self._failures, decision, call).answer(ways)

    async def answer_in_bulk(self, decision: Decision, states: Sequence[Any], call: Call) -> InBulk:
        """For the states whose questions the heads all settle."""
        heads, ways = self._members[HEAD], self._ways(decision, call)
        assert isinstance(heads, LearnedModel)
        if decision.show_prompts or not all(way.may_end_at_head for way in ways.values()):
            return None
        names_stages = any(stage not in (HEAD, OWN_MODEL) for stage in self._members)
        alike: dict[object, list[int]] = {}
        for index, way in ways.items():
            alike.setdefault((way.policy.shape, way.policy.withheld), []).append(index)
        answers: dict[int, list[Estimate | None]] = {}
        for indices in alike.values():
            screened = await compute(partial(_all_screened, ways[indices[0]].policy, states), heavy=True)
            found = await heads.estimates(
                [ways[at].item for at in indices], [text for text, _ in screened], call
            )
            for index, own in zip(indices, found, strict=True):
                settle = partial(ways[index].settled_by_head, own, [one for _, one in screened], names_stages)
                answers[index] = await compute(settle, heavy=True)
        name = self._name or next(iter(self.names), "")
        return [
            None if None in row else Outcome(name, "none", row, engine="head")
            for row in zip(*(answers[index] for index in ways), strict=True)
        ]

    def _ways(self, decision: Decision, call: Call) -> dict[int, Escalation]:
        # Questions that were fitted to the same rows see the state alike.
        screened: dict[object, tuple[str, Circumstances]] = {}
        ways = {}
        for index, item in list(enumerate(decision.items))[len(decision.settled) :]:
            match = self._profiles.matcher.match(item)
            policy, circumstances = self._policy_for(decision, item, match)
            state = decision.state
            if policy.is_fitted:
                if (key := (policy.shape, policy.withheld)) not in screened:
                    screened[key] = _screened(policy, decision)
                state, circumstances = screened[key]
                circumstances = self._in_service(policy, circumstances, match, call)
            if item.answerer:
                circumstances = circumstances._replace(held_to=_held_to(item.answerer, policy))
            fitted = self._profiles.fitted.get(match.key)
            shows_nearest = bool(fitted and fitted.entry.shows_nearest)
            ways[index] = Escalation(item, match, policy, state, circumstances, shows_nearest)
        return ways

    def _policy_for(self, decision: Decision, item: Item, match: Match) -> tuple[Policy, Circumstances]:
        """The fitted one, if the question is asked just as its rows were."""
        members, doubt, field = self._members, None, None
        if policy := match.policy:
            present = [members[stage.model] for stage in policy.stages if stage.model in members]
            field = next(filter(None, (member.unfitted_field(decision, item) for member in present)), None)
            if policy.windowing:
                doubt = doubts.only_in_windows(policy.windowing.tokens, policy.windowing.combine)
            elif field:
                doubt = doubts.not_covered(field)
            elif present:
                return policy, USUAL
        elif match.near_miss:
            doubt = doubts.near_miss(match.near_miss)
        if not (models := [name for name in members if name != HEAD]):
            raise _no_head(item, match, field, self._profiles.matcher)
        able = [name for name in models if members[name].can_answer(decision, item)]
        return Policy.unfitted(able or models, self._escalate_below), Circumstances(doubt)

    def _in_service(
        self, policy: Policy, circumstances: Circumstances, match: Match, call: Call
    ) -> Circumstances:
        """Adds what the rows of a fit never meet: alarms, and stages that are missing."""
        absent, down = {}, {}
        for stage in policy.stages:
            if (member := self._members.get(stage.model)) is None:
                absent[stage.model] = _NO_MODEL
            elif member.problem or self._failures[stage.model] >= _FAILURES_TO_BE_DOWN:
                down[stage.model] = (
                    f"The stage {stage.label} is down, and the bound is not certified without it."
                )
        return circumstances._replace(
            alarm=self._profiles.alarm(match.key, call.suspended), failed=absent, down=down
        )


class ConfiguredCascade(Cascade):
    """The models that a config file lists under `cascade`, after any heads.

    It wraps the first, since only that one gets all of the traffic, which its own guarantees are about.
    """

    backend = "cascade"
    supervisor = None
    can_show_prompts = True

    def __init__(
        self, name: str, settings: Settings, stages: Mapping[str, Model], heads: Model, profiles: ProfileStore
    ) -> None:
        first = next(iter(stages.values()))
        super().__init__(name, first, {HEAD: heads, **stages}, profiles, settings.escalate_below)
        self.watchers = [watcher for stage in stages.values() for watcher in stage.watchers]
        self._settings = settings
        self._stages = stages

    @property
    def names(self) -> list[str]:
        return [self._name]

    @property
    def description(self) -> str:
        return f"A cascade of {', then '.join(self._stages)}."

    @property
    def has_canvas(self) -> bool:
        return any(stage.has_canvas for stage in self._stages.values())

    @property
    def last_identity(self) -> Identity:
        return cascade_identity(self._identities(), self._settings)

    @property
    def problem(self) -> GatewayError | None:
        problems = [stage.problem for stage in self._stages.values()]
        return BackendUnavailableError(f"No stage can answer. {problems[0]}") if all(problems) else None

    def check_profiles(self, profiles: ProfileStore) -> None:
        profiles.check_models(self._identities())

    async def capacity(self, decision: Decision) -> Capacity:
        capacities = [Capacity(len(decision.items))]
        for stage in self._stages.values():
            # One that refuses the questions will be passed over.
            with suppress(GatewayError):
                capacities.append(await stage.capacity(decision))
        return least_of(capacities)

    def _identities(self) -> dict[str, Identity | None]:
        return {name: stage.last_identity for name, stage in self._stages.items()}


def _screened(policy: Policy, decision: Decision) -> tuple[str, Circumstances]:
    state, circumstances = screen(policy, decision.content)
    return decision.state if state is decision.content else decision.spell(state), circumstances


def _all_screened(policy: Policy, states: Sequence[Any]) -> list[tuple[str, Circumstances]]:
    return [(text_of(state), circumstances) for state, circumstances in map(partial(screen, policy), states)]


def _held_to(answerer: Answerer, policy: Policy) -> str:
    labelled = (stage.model for stage in policy.stages if stage.label == answerer.stage)
    return next(labelled, HEAD if answerer.by_head else OWN_MODEL)


def _no_head(item: Item, match: Match, unfitted_field: str | None, matcher: Matcher) -> InvalidRequestError:
    if unfitted_field:
        reason = f"a head sees the state alone. Leave out {unfitted_field}"
    elif match.near_miss:
        name = shorten(match.near_miss)
        reason = (
            f'this is not quite the profile\'s question {name!r}. Send that exactly, or {{"use": "{name}"}}'
        )
    else:
        reason = (
            f"no profile has a head for this question. {matcher.offer}"
            "For this one, fit a head, or start the gateway with a model"
        )
    return InvalidRequestError(
        ("questions", item.key),
        f"the gateway has no language model (--backend none), and {reason}.",
        "no_head",
    )
