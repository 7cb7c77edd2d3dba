"""The profiles' questions that have been served: the id of each, and the rows that it was certified on."""

import json
import time
from collections.abc import Collection, Iterable
from typing import NamedTuple

from sqlalchemy import Connection, select

from gateway.records.database import upsert
from gateway.records.record import QuestionSet
from gateway.records.schema import alarms, fits


class ServedFit(NamedTuple):
    # Its name in the config file.
    model: str
    # Its question_key.
    question: str
    # Empty for none.
    guarantee: str
    # Its id in the profile.
    name: str
    # These two are JSON.
    provenance: str
    renamed: str = "{}"


def register(connection: Connection, served: Iterable[ServedFit]) -> None:
    # In one order everywhere, so that two gateways can't deadlock.
    for fit in sorted(served):
        values = {"name": json.dumps(fit.name), "renamed": fit.renamed, "time": time.time()}
        insert = upsert(connection, fits).values(fit._asdict() | values)
        connection.execute(insert.on_conflict_do_update(index_elements=list(fits.primary_key), set_=values))


def broken_fits(connection: Connection) -> list[ServedFit]:
    rows = connection.execute(select(fits).join(alarms, alarms.c.guarantee == fits.c.guarantee))
    return [
        ServedFit(row.model, row.question, row.guarantee, json.loads(row.name), row.provenance)
        for row in rows
    ]


def profile_ids(connection: Connection, questions: Collection[str] | None = None) -> dict[str, str]:
    """By question_key, in the profile that was loaded last."""
    query = select(fits.c.question, fits.c.name).order_by(fits.c.time)
    rows = connection.execute(query if questions is None else query.where(fits.c.question.in_(questions)))
    return {question: json.loads(name) for question, name in rows}


def latest_renames(connection: Connection) -> dict[str, dict[str, str]]:
    """By a question's id, those of the profile that was loaded last."""
    rows = connection.execute(select(fits.c.name, fits.c.renamed).order_by(fits.c.time))
    return {json.loads(name): json.loads(renamed or "{}") for name, renamed in rows}


def renames_of(connection: Connection, question: str) -> dict[str, str]:
    """For any version of a profile's question, by its question_key."""
    name = profile_ids(connection, [question]).get(question)
    return {} if name is None else latest_renames(connection).get(name, {})


def as_profiles_name(questions: QuestionSet, ids: dict[str, str]) -> QuestionSet:
    """A caller may give a profile's question any id. The callers' stay if two would otherwise be the same."""
    names = [ids.get(key, own) for key, own in zip(questions.keys, questions.ids, strict=True)]
    if names == questions.ids or len(set(names)) < len(names):
        return questions
    return QuestionSet.of(
        [item._replace(key=name) for item, name in zip(questions.items, names, strict=True)]
    )
