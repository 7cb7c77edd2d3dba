"""The options that people have answered with although the question lacked them."""

import json
from collections import defaultdict
from collections.abc import Collection

from sqlalchemy import Connection, func, select

from gateway.core.decision import MAX_OPTIONS
from gateway.records.record import QuestionSet
from gateway.records.schema import decisions, labels, question_sets
from gateway.records.store import owned_by

_MOST_LOOKED_AT = 1000


def new_options_of(
    connection: Connection, questions: Collection[str], owner: str | None
) -> dict[str, list[str]]:
    """By question_key, the latest first. Reviewers are offered these, so that they all spell one alike."""
    named = (decisions.c.question_set, labels.c.position, labels.c.new_options)
    query = (
        select(*named)
        .join_from(labels, decisions)
        .where(
            labels.c.new_options.is_not(None), labels.c.source != "overwritten", owned_by(decisions, owner)
        )
        .group_by(*named)
        .order_by(func.max(labels.c.time).desc())
    )
    if not (rows := connection.execute(query.limit(_MOST_LOOKED_AT)).all()):
        return {}
    wordings = select(question_sets).where(question_sets.c.digest.in_({row.question_set for row in rows}))
    keys = {row.digest: QuestionSet.parse(row.questions).keys for row in connection.execute(wordings)}
    found: defaultdict[str, dict[str, None]] = defaultdict(dict)
    for digest, position, names in rows:
        if (key := keys[digest][position]) in questions:
            found[key].update(dict.fromkeys(json.loads(names)))
    return {key: list(names)[:MAX_OPTIONS] for key, names in found.items()}
