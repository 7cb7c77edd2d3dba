"""One model's answers to labelled rows, for `eval` and for Python's `evaluate`."""

import io
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from gateway.core.errors import shorten
from gateway.dialects.shared.bounds import Bound
from gateway.dialects.shared.requests import Json
from gateway.jobs.evaluation.asking import ExampleAsker, Result
from gateway.jobs.evaluation.examples import Example, Labelled
from gateway.jobs.evaluation.groups import Group, group_answers
from gateway.jobs.replies import ignored_warning
from gateway.jobs.retrying import RetryingClient, RetryPolicy, Server
from gateway.models.read_cache.replies import ReplyCache
from gateway.policy.risks import Risk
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
    listing: Json | None = None,
) -> Run:
    """`fields` replace the rows' own. A question in the server's `listing` of profiles replaces its other versions."""
    served = (listing or {}).get("questions") or {}
    examples, stream = (
        [_asking(one, served) for one in labelled.examples],
        None if progress else io.StringIO(),
    )
    with Progress(f"Evaluating {shorten(name, 40)}".strip(), len(examples), stream=stream) as shown:
        client = RetryingClient(server, retry_policy=RetryPolicy(outage=120), on_wait=shown.waiting)
        asker = ExampleAsker(client, cache)
        results = await asker.ask_all(examples, fields, concurrency, shown.advance)
        bounds = [
            bound
            for model, identity in asker.identities.items()
            if identity
            for bound in await client.bounds(model)
        ]
    if len(ignored := list(asker.ignored)) > _IGNORED_LISTED:
        ignored[_IGNORED_LISTED:] = [f"and {len(ignored) - _IGNORED_LISTED:,} more"]
    groups = group_answers(labelled, results)
    for group in groups:
        _add_bounds(group, bounds)
    warnings = [f"{name}: {ignored_warning(ignored)}".removeprefix(": ")] if ignored else []
    return Run(results, groups, next(iter(asker.identities.values())), warnings)


def _asking(example: Example, served: Mapping[str, Json | None]) -> Example:
    asked = example.request["questions"]
    own = {
        name: asked[name] | version
        for name, label in example.labels.items()
        if label.profile_id
        and (version := served.get(label.profile_id))
        and version["type"] == label.question.kind
    }
    return replace(example, request=example.request | {"questions": asked | own}) if own else example


def _add_bounds(group: Group, bounds: Sequence[Bound]) -> None:
    label = group.outcomes[0].label
    own = [bound for bound in bounds if bound.question_key in group.wordings or bound.id == label.profile_id]
    # Rows that name several models, or word a question differently, are held to the strictest.
    group.bound = min((bound.max_error for bound in own), default=None)
    if len(own) == 1 and len(group.wordings) == 1:
        names = label.names
        group.option_risks = [
            Risk(round(1 - one.least, 12), one.measure, names.index(one.option), one.option)
            for one in own[0].options
            # Not for one that has since been merged or renamed, nor for a level whose name others share.
            if names.count(one.option) == 1
        ]
