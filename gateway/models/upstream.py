"""The model behind --upstream, read with our prompts or, if it was tuned for decisions, asked whole questions."""

from gateway.config.settings import Settings
from gateway.core.decision import Decision, Outcome
from gateway.core.errors import GatewayError
from gateway.engines.base import Call
from gateway.engines.tuned_models import TunedForDecisionsError
from gateway.models.admission import Admission
from gateway.models.language import LanguageModel
from gateway.models.model import Model, Wrapper
from gateway.models.remote import RemoteModel, RemoteWatcher
from gateway.models.supervisor import Supervisor
from gateway.models.watcher import Poller


class UpstreamWatcher(Poller[object]):
    """The server may be down at first, or replaced, so each new probe chooses again."""

    def __init__(self, prompts: Supervisor, own_route: RemoteWatcher) -> None:
        super().__init__()
        self.prompts, self.own_route = prompts, own_route
        prompts.lost = own_route.lost = self.lost
        # It stays while the server is down, so that the model's names and identity are still known.
        self.is_tuned = False

    async def look(self) -> None:
        looking = self.own_route if self.own_route.session else self.prompts
        try:
            await looking.look()
        except TunedForDecisionsError:
            looking = self.own_route
            await looking.look()
        self.session, self.problem = looking.session, looking.problem
        if self.session:
            self.is_tuned = looking is self.own_route

    async def release(self) -> None:
        await self.prompts.release()
        await self.own_route.release()


class UpstreamModel(Wrapper):
    def __init__(self, name: str, settings: Settings, watcher: UpstreamWatcher, admission: Admission) -> None:
        super().__init__(LanguageModel(name, settings, watcher.prompts, admission))
        self.watchers = [watcher]
        self._watcher = watcher
        self._tuned = RemoteModel(name, settings, watcher.own_route, admission)

    @property
    def wrapped(self) -> Model:
        return self._tuned if self._watcher.is_tuned else super().wrapped

    @property
    def problem(self) -> GatewayError | None:
        return self.wrapped.problem and (self._watcher.problem or self.wrapped.problem)

    async def answer(self, decision: Decision, call: Call) -> Outcome:
        return await self.wrapped.answer(decision, call)
