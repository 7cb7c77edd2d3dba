"""Reads a label as the first token of the reply."""

from gateway.core.decision import Estimate, Scene, Task
from gateway.core.flow import Flow
from gateway.core.prompter import Prompter
from gateway.core.reads import Chat, Read
from gateway.core.scoring import score_labels


def read_label(prompter: Prompter, scene: Scene, task: Task) -> Flow[list[Estimate]]:
    suffix = prompter.model.suffix
    labels = prompter.compiler.opening_labels(task.question, task.style.variants)
    template = prompter.compiler.by_label(task.question, task.style.layout, labels)
    prompt, thought = yield from prompter.prompt(scene, template, room=len(suffix) + 1)
    read = Read(
        prompt if isinstance(prompt, Chat) else (*prompt, suffix), labels.candidates, None, scene.blank
    )
    (reading,) = yield [read]
    estimate = score_labels(read, reading, labels.tokens)
    return [estimate._replace(thought=thought) if thought else estimate]
