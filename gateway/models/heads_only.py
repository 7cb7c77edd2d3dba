"""--backend none: the profiles' heads answer, and there is no language model."""

from gateway.config.settings import Settings
from gateway.core.decision import Decision, Item, Outcome
from gateway.core.errors import ConfigurationError, InvalidRequestError
from gateway.core.layers.heads import HeadOutputs, answers_without_model, require_head
from gateway.engines.base import Call
from gateway.models.admission import Admission
from gateway.models.base import Runtime
from gateway.models.identity import Identity, identity_of
from gateway.policy.store import ProfileStore


class HeadsRuntime(Runtime):
    backend = "none"
    description = "Answered by its profiles' heads alone."

    def __init__(self, name: str, settings: Settings, profiles: ProfileStore, admission: Admission) -> None:
        if settings.upstream or settings.model:
            raise ConfigurationError(
                "--backend none loads no language model. Drop it, or --upstream and --model."
            )
        super().__init__(name, settings, profiles, (), admission)

    @property
    def names(self) -> list[str]:
        return [self.heads.name if self.heads else "none"]

    @property
    def last_identity(self) -> Identity:
        return identity_of(None, self.settings, self.profiles.fits)

    def can_answer(self, decision: Decision, item: Item) -> bool:
        try:
            require_head(decision, item, self.profiles.fits)
        except InvalidRequestError:
            return False
        return True

    def _check_profiles(self) -> None:
        """A head is tied to its encoder, which loading has checked."""

    async def _answer(
        self, decision: Decision, call: Call, heads: HeadOutputs, show_prompts: bool, size: int
    ) -> Outcome:
        return self._by_heads(answers_without_model(decision, self.profiles.fits, heads))
