"""Reads a label as the first token of the reply."""

from gateway.core.decision import Estimate, Scene, Task
from gateway.core.flow import Flow
from gateway.core.prompt_builder import Prompter
from gateway.core.reads import Chat, Read
from gateway.core.scoring import score_labels


def read_label(prompter: Prompter, scene: Scene, task: Task) -> Flow[list[Estimate]]:
    compiler, suffix = prompter.compiler, prompter.model.suffix
    labels = compiler.opening_labels(task.question, task.style.variants, bool(scene.media))
    template = compiler.by_label(task.question, task.style.layout, labels)
    prompt, thought = yield from prompter.prompt(scene, template, room=len(labels.stem) + len(suffix) + 1)
    if not isinstance(prompt, Chat):
        prompt = (*prompt, labels.stem + suffix)
    elif compiler.frame.needs_prefill:
        prefill = compiler.wording.label_prefill
        prompt = prompt._replace(prefill=prefill, prefill_tokens=compiler.phrase(prefill)[-1:])
    read = Read(prompt, labels.candidates, None, scene.blank)
    (reading,) = yield [read]
    estimate = score_labels(read, reading, labels.tokens)
    return [estimate._replace(thought=thought) if thought else estimate]
