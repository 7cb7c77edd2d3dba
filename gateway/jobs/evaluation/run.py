"""One model's answers to labelled rows, for `eval` and for Python's `evaluate`."""

import io
from typing import NamedTuple

from gateway.core.errors import shorten
from gateway.dialects.shared.requests import Json
from gateway.jobs.evaluation.asking import ExampleAsker, Result
from gateway.jobs.evaluation.examples import Labelled
from gateway.jobs.evaluation.groups import Group, group_answers
from gateway.jobs.replies import ignored_warning
from gateway.jobs.retrying import RetryingClient, RetryPolicy, Server
from gateway.models.read_cache.replies import ReplyCache
from gateway.progress import Progress

_IGNORED_LISTED = 20


class Run(NamedTuple):
    results: list[Result]
    groups: list[Group]
    identity: Json | None
    warnings: list[str]


async def answer_examples(
    server: Server,
    labelled: Labelled,
    fields: Json,
    concurrency: int,
    *,
    name: str = "",
    cache: ReplyCache | None = None,
    progress: bool = True,
) -> Run:
    """`fields` replace the rows' own."""
    examples, stream = labelled.examples, None if progress else io.StringIO()
    with Progress(f"Evaluating {shorten(name, 40)}".strip(), len(examples), stream=stream) as shown:
        client = RetryingClient(server, retry_policy=RetryPolicy(outage=120), on_wait=shown.waiting)
        asker = ExampleAsker(client, cache)
        results = await asker.ask_all(examples, fields, concurrency, shown.advance)
        bounds = [await client.bounds(model) for model, identity in asker.identities.items() if identity]
    if len(ignored := list(asker.ignored)) > _IGNORED_LISTED:
        ignored[_IGNORED_LISTED:] = [f"and {len(ignored) - _IGNORED_LISTED:,} more"]
    groups = group_answers(examples, results, labelled.first_level)
    for group in groups:
        # Rows that name several models, or word a question differently, are held to the strictest.
        group.bound = min((own[key] for own in bounds for key in group.wordings if key in own), default=None)
    warnings = [f"{name}: {ignored_warning(ignored)}".removeprefix(": ")] if ignored else []
    return Run(results, groups, next(iter(asker.identities.values())), warnings)
