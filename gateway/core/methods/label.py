"""Reads a label as the first token of the reply."""

from gateway.core.decision import Estimate, PromptContext, Task
from gateway.core.flow import Flow
from gateway.core.prompt_builder import PromptBuilder
from gateway.core.reads import Chat, Read
from gateway.core.scoring import score_labels


def read_label(builder: PromptBuilder, prompt_context: PromptContext, task: Task) -> Flow[list[Estimate]]:
    compiler, suffix = builder.compiler, builder.model.suffix
    labels = compiler.opening_labels(task.question, task.scoring.variants, bool(prompt_context.media))
    compiled = compiler.by_label(task.question, task.scoring.layout, labels)
    prompt, thought = yield from builder.prompt(
        prompt_context, compiled, room=len(labels.stem) + len(suffix) + 1
    )
    if not isinstance(prompt, Chat):
        prompt = (*prompt, labels.stem + suffix)
    elif compiler.chat_template.needs_prefill:
        prefill = compiler.templates.label_prefill
        prompt = prompt._replace(prefill=prefill, prefill_tokens=compiler.phrase(prefill)[-1:])
    read = Read(prompt, labels.candidates, None, prompt_context.blank)
    (reading,) = yield [read]
    estimate = score_labels(read, reading, labels.tokens)
    return [estimate._replace(thought=thought) if thought else estimate]
