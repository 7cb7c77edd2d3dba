"""One recorded decision. The names of these fields are stored, so changing one takes a migration."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from gateway.core.decision import Item, Option, Picked, Question
from gateway.core.question_key import question_key
from gateway.policy.risks import Risk
from gateway.strict_json import encode


@dataclass(frozen=True, slots=True)
class QuestionSet:
    """A request's questions. They are stored once, however many states they are asked about."""

    digest: str
    text: str
    items: tuple[Item, ...]
    # Each question's question_key.
    keys: tuple[str, ...]

    @classmethod
    def of(cls, items: Sequence[Item]) -> "QuestionSet":
        named = tuple(item._replace(key=str(item.key)) for item in items)
        text = encode([_item_as_json(item) for item in named]).decode()
        keys = tuple(question_key(item.question) for item in named)
        return cls(hashlib.sha256(text.encode()).hexdigest()[:32], text, named, keys)

    @classmethod
    def parse(cls, text: str) -> "QuestionSet":
        return cls.of([_item_from_json(item) for item in json.loads(text)])

    @property
    def ids(self) -> list[str]:
        return [str(item.key) for item in self.items]


@dataclass(frozen=True, slots=True)
class Answer:
    probabilities: Sequence[float]
    # Its option, or its tags.
    best: int | list[int]
    review: bool | None
    review_reason: str | None
    stage: str | None
    # The key, the bound and the teacher of the guarantee that its question had.
    guarantee: str | None
    max_error: float | None
    teacher: str | None
    # Drawn at random to be labelled, whether automated or not.
    drawn: bool
    # That guarantee's other bounds, each with its option's position in this question.
    option_risks: Sequence[Risk] = ()

    @classmethod
    def parse(cls, fields: dict[str, Any]) -> "Answer":
        risks = [Risk(**risk) for risk in fields.pop("option_risks", ())]
        return cls(**fields, option_risks=risks)

    @property
    def stored(self) -> dict[str, Any]:
        """Gateways of the last release may still be reading, and know no `option_risks`."""
        fields = {name: getattr(self, name) for name in self.__slots__ if name != "option_risks"}
        return (
            fields | {"option_risks": list(map(asdict, self.option_risks))} if self.option_risks else fields
        )

    @property
    def picked(self) -> Picked:
        return self.best if isinstance(self.best, int) else frozenset(self.best)

    @property
    def is_audit(self) -> bool:
        return self.drawn and self.review is False

    @property
    def is_drawn_for_person(self) -> bool:
        return self.drawn and self.teacher is None

    @property
    def needs_person(self) -> bool:
        return bool(self.review) or self.is_drawn_for_person


@dataclass(frozen=True, slots=True)
class Content:
    profile: str | None
    # Text or JSON. None where it isn't kept.
    state: Any
    instructions: str | None
    # The request's fields that changed how it was read, such as `think`.
    read_options: dict[str, Any]
    # How many images and recordings came with it. They are never kept.
    media: int
    # None for a question that was skipped.
    answers: Sequence[Answer | None]

    @classmethod
    def parse(cls, text: str) -> "Content":
        # Not orjson, which would round a state's integers of over 64 bits.
        fields = json.loads(text)
        return cls(**fields | {"answers": [answer and Answer.parse(answer) for answer in fields["answers"]]})

    def text(self) -> str:
        fields = {name: getattr(self, name) for name in self.__slots__}
        return encode(fields | {"answers": [answer and answer.stored for answer in self.answers]}).decode()


@dataclass(frozen=True, slots=True)
class Record:
    id: str
    # The name of the caller's key.
    owner: str
    model: str
    questions: QuestionSet
    content: Content

    @property
    def answers(self) -> dict[int, Answer]:
        """By the position of their questions."""
        return {position: answer for position, answer in enumerate(self.content.answers) if answer}

    @property
    def is_drawn_for_person(self) -> bool:
        return any(answer and answer.is_drawn_for_person for answer in self.content.answers)


def _item_as_json(item: Item) -> dict[str, Any]:
    return {
        "id": item.key,
        "type": item.question.kind,
        "instructions": item.question.instructions,
        "options": [list(option) for option in item.question.options],
        "depends_on": item.depends_on,
        "ask_if": [[other, sorted(options)] for other, options in item.ask_if],
        "alone": item.alone,
        # Only where it is set, since the text's digest is the id of the stored questions.
        **({"combine": item.combine} if item.combine else {}),
    }


def _item_from_json(item: dict[str, Any]) -> Item:
    question = Question(item["type"], item["instructions"], tuple(Option(*one) for one in item["options"]))
    ask_if = tuple((other, frozenset(options)) for other, options in item["ask_if"])
    return Item(
        item["id"], question, tuple(item["depends_on"]), ask_if, item["alone"], combine=item.get("combine")
    )
