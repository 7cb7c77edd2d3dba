"""The one interface of whatever answers: a language model, another server, a head, a cascade, or a wrapper of one."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from gateway.core.decision import NO_OVERRIDES, Decision, Item, Outcome, Question, ScoringConfig
from gateway.core.errors import BackendUnavailableError, ConfigurationError, GatewayError
from gateway.engines.base import Call
from gateway.models.capacity import Capacity
from gateway.models.identity import Identity
from gateway.models.scoring_search import Search
from gateway.models.watcher import DOWN, Poller
from gateway.policy.guarantee import Guarantee
from gateway.policy.store import ProfileStore

if TYPE_CHECKING:
    from gateway.models.supervisor import Supervisor

# None for a state that has to be asked about alone, and in place of the list if every state would have to be.
InBulk = list[Outcome | None] | None


class Model(ABC):
    """Callers ask a model what it can do, and never which kind it is. The defaults claim little."""

    # Of the backends that it answers with.
    watchers: Sequence[Poller[Any]] = ()

    @abstractmethod
    async def answer(self, decision: Decision, call: Call) -> Outcome: ...

    @property
    @abstractmethod
    def names(self) -> list[str]:
        """The usual one first. Empty while its backend has never been up to say."""

    @property
    @abstractmethod
    def backend(self) -> str: ...

    @property
    @abstractmethod
    def description(self) -> str:
        """For while it is ready."""

    @property
    @abstractmethod
    def last_identity(self) -> Identity | None:
        """Still known while the backend is down. None if it has never been up."""

    @property
    def problem(self) -> GatewayError | None:
        """Why it can't answer now, in words for the operator."""
        for watcher in self.watchers:
            if watcher.session is None:
                return watcher.problem or BackendUnavailableError(DOWN)
        return None

    @property
    def supervisor(self) -> "Supervisor | None":
        """Of the engine that reads its prompts, if the gateway writes them."""
        return None

    @property
    def has_canvas(self) -> bool:
        return False

    @property
    def can_show_prompts(self) -> bool:
        return True

    @property
    def guarantees(self) -> Mapping[str, Guarantee]:
        """Those that its answers fall under, by question_key."""
        return {}

    def require_ready(self) -> None:
        """Raises the problem, in words for a caller."""
        if isinstance(problem := self.problem, ConfigurationError):
            # The reason can name paths and other models, which are the operator's business.
            raise ConfigurationError(
                "The gateway has refused its backend. Its log says why, and so does `doctor`."
            )
        if problem:
            raise BackendUnavailableError(DOWN)

    async def answer_in_bulk(self, decision: Decision, states: Sequence[Any], call: Call) -> InBulk:
        """What `answer` would give for each of these states, in place of the decision's own."""
        return None

    def can_answer(self, decision: Decision, item: Item) -> bool:
        return True

    def unfitted_field(self, decision: Decision, item: Item) -> str | None:
        """A field of the request that would have it answer otherwise than it answered a profile's rows."""
        return "joint" if decision.joint else field_beside_state(decision, item)

    def check_profiles(self, profiles: ProfileStore) -> None:
        """Raises ConfigurationError if they were fitted to another model."""
        return

    def scorings(self, question: Question, search: Search) -> list[ScoringConfig]:
        """The ways of reading a question that a fit may choose among, the usual one first."""
        return [ScoringConfig()]

    async def capacity(self, decision: Decision) -> Capacity:
        return Capacity(len(decision.items))


class Wrapper(Model):
    """A model that adds to another, and is like it in all else."""

    def __init__(self, wrapped: Model) -> None:
        self._wrapped = wrapped
        self.watchers = wrapped.watchers

    @property
    def wrapped(self) -> Model:
        return self._wrapped

    @property
    def names(self) -> list[str]:
        return self.wrapped.names

    @property
    def backend(self) -> str:
        return self.wrapped.backend

    @property
    def description(self) -> str:
        return self.wrapped.description

    @property
    def last_identity(self) -> Identity | None:
        return self.wrapped.last_identity

    @property
    def problem(self) -> GatewayError | None:
        return self.wrapped.problem

    @property
    def supervisor(self) -> "Supervisor | None":
        return self.wrapped.supervisor

    @property
    def has_canvas(self) -> bool:
        return self.wrapped.has_canvas

    @property
    def can_show_prompts(self) -> bool:
        return self.wrapped.can_show_prompts

    @property
    def guarantees(self) -> Mapping[str, Guarantee]:
        return self.wrapped.guarantees

    def can_answer(self, decision: Decision, item: Item) -> bool:
        return self.wrapped.can_answer(decision, item)

    def unfitted_field(self, decision: Decision, item: Item) -> str | None:
        return self.wrapped.unfitted_field(decision, item)

    def check_profiles(self, profiles: ProfileStore) -> None:
        self.wrapped.check_profiles(profiles)

    def scorings(self, question: Question, search: Search) -> list[ScoringConfig]:
        return self.wrapped.scorings(question, search)

    async def capacity(self, decision: Decision) -> Capacity:
        return await self.wrapped.capacity(decision)


def field_beside_state(decision: Decision, item: Item) -> str | None:
    """A field that asks for more than the question about the state alone."""
    fields = {
        "instructions": decision.context,
        "images or audio": decision.media,
        "depends_on or ask_if": item.depends_on,
        "sequential": decision.sequential,
        "think": decision.think,
        "read, layout, variants, orders or prior": decision.overrides != NO_OVERRIDES,
    }
    return next((name for name, value in fields.items() if value), None)
