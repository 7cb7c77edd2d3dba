"""Which of the loaded guarantees audits have found broken. Every worker and gateway shares that through the records."""

import json
import logging
import threading
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import NamedTuple

from gateway.api.gateway import AsyncGateway
from gateway.models.served import ServedModel
from gateway.policy.guarantee import Guarantee, Provenance
from gateway.records.audits import Alarm, read_alarms
from gateway.records.counts import Subject
from gateway.records.database import Database, RecordsUnavailableError
from gateway.records.fits import ServedFit, broken_fits, register
from gateway.records.metrics import RecordMetrics

log = logging.getLogger("gateway")

_UNKNOWN = "The records can't be read yet, so it isn't known whether audits have found this bound broken."


class _Known(NamedTuple):
    # By the guarantee's key.
    alarms: dict[str, Alarm]
    fits: frozenset[ServedFit]


class AlarmWatch:
    def __init__(self, gateway: AsyncGateway, database: Database, metrics: RecordMetrics) -> None:
        self._gateway, self._database, self._metrics = gateway, database, metrics
        # None until they have been read once.
        self._known: _Known | None = None
        self._refreshing = threading.Lock()
        self._logged: set[Subject] = set()
        self._registered: object = None
        self._current: tuple[object, object, dict[str, Alarm], Mapping[str, str]] = (None, None, {}, {})

    @property
    def guarantees(self) -> dict[Subject, Guarantee]:
        return {
            Subject(served.config_name, question, guarantee.key): guarantee
            for served in self._gateway.registry.models.values()
            for question, guarantee in served.guarantees.items()
        }

    @property
    def alarms(self) -> dict[str, Alarm]:
        """By the key of each loaded guarantee that has one."""
        return self._up_to_date()[0]

    @property
    def suspended(self) -> Mapping[str, str]:
        """By the key of each loaded guarantee that can't be relied on, the reason."""
        return self._up_to_date()[1]

    def refresh(self) -> None:
        if (models := self._gateway.registry.models) is not self._registered:
            # A full database can still be read.
            with suppress(RecordsUnavailableError):
                if served := _fits_of(models.values()):
                    with self._database.writing() as connection:
                        register(connection, served)
                self._registered = models
        with self._database.reading() as connection:
            fits, found = broken_fits(connection), read_alarms(connection)
        with self._refreshing:
            # No alarm ever ends, and another thread may have read a later state.
            before = self._known or _Known({}, frozenset())
            if (known := _Known(before.alarms | found, before.fits.union(fits))) != self._known:
                self._known = known
            self._announce()

    def _up_to_date(self) -> tuple[dict[str, Alarm], Mapping[str, str]]:
        models, known, current = self._gateway.registry.models, self._known, self._current
        if current[0] is not models or current[1] is not known:
            guarantees = self.guarantees
            found = (
                (one.key, _alarm_of(subject, one, known)) for subject, one in guarantees.items() if known
            )
            alarms = {key: alarm for key, alarm in found if alarm}
            reasons = {key: alarm.reason for key, alarm in alarms.items()}
            # A restart during an outage must not bring back what an alarm had stopped.
            unknown = {} if known else {one.key: _UNKNOWN for one in guarantees.values()}
            self._current = current = models, known, alarms, reasons | unknown
        return current[2:]

    def _announce(self) -> None:
        guarantees, alarms = self.guarantees, self.alarms
        for subject, guarantee in guarantees.items():
            if guarantee.key in alarms and subject not in self._logged:
                self._logged.add(subject)
                fields = {
                    "model": subject.model,
                    "question": guarantee.name,
                    "reason": alarms[guarantee.key].reason,
                }
                log.error("guarantee broken", extra={"fields": fields})
        # Sorted, so that of two questions with one name, a broken one shows.
        broken = sorted((one.key in alarms, subject.model, one.name) for subject, one in guarantees.items())
        self._metrics.broken.set({(model, name): value for value, model, name in broken})


def _alarm_of(subject: Subject, guarantee: Guarantee, known: _Known | None) -> Alarm | None:
    """Its own, or that of another fit of its question: the same rows can't show that traffic is as it was."""
    assert known is not None
    if own := known.alarms.get(guarantee.key):
        return own
    for fit in sorted(known.fits):
        is_same = fit.question == subject.question or fit.name == guarantee.name
        if (
            is_same
            and fit.model == subject.model
            and not guarantee.provenance.is_newer_than(Provenance.model_validate_json(fit.provenance))
        ):
            alarm = known.alarms[fit.guarantee]
            return alarm._replace(reason=f"{alarm.reason} The profile that is loaded now has no newer rows.")
    return None


def _fits_of(models: Iterable[ServedModel]) -> list[ServedFit]:
    fits = []
    for served in models:
        for key, guarantee in served.guarantees.items():
            fits.append(
                ServedFit(
                    served.config_name,
                    key,
                    guarantee.key,
                    guarantee.name,
                    guarantee.provenance.model_dump_json(),
                    json.dumps(served.profiles.renamed.get(guarantee.name, {})),
                )
            )
        fits += [
            ServedFit(served.config_name, key, "", fitted.entry.id, "null", json.dumps(fitted.entry.renamed))
            for key, fitted in served.profiles.fitted.items()
            if key not in served.guarantees
        ]
    return fits
