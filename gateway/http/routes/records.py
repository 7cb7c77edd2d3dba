"""The routes for records, feedback, the review queue and quality."""

import os
from typing import TYPE_CHECKING, TypeVar

from fastapi import APIRouter, Request, Response

from gateway.api.keys import ApiKey
from gateway.core.errors import HttpError
from gateway.dialects.shared.wire import Wire, validate
from gateway.http.openapi.record_operations import HOURS, RECORD_ID, SESSION, operation
from gateway.http.responses import json_response
from gateway.http.routes import record_bodies as bodies
from gateway.http.routes.access import authenticate, receive, service_of

if TYPE_CHECKING:
    from gateway.api.records import Records

W = TypeVar("W", bound=Wire)

router = APIRouter()

_RECORD = "/v1/records/{decision_id}"
_ITEM = {"session": SESSION, "decision_id": RECORD_ID["example"]}
_LABELS = {"labels": {"team": "billing"}}
_TAKEN = "Another reviewer has the item, or has labelled it."
_NO_FILE = "The gateway was not started with `label` (`not_labelling`, or `records_off`)."
_PENDING = "It waits for an audit, and the key is not a reviewer's."


@router.get(_RECORD, **operation(bodies.DecisionRecord, parameter=RECORD_ID))
async def get_record(request: Request) -> Response:
    """Look up a decision"""
    records, key = _without_body(request)
    return _private(await records.look_up(key, request.path_params["decision_id"]))


@router.delete(_RECORD, **operation(bodies.Erasure, parameter=RECORD_ID, conflict=_PENDING))
async def delete_record(request: Request) -> Response:
    """Erase a decision and its labels"""
    records, key = _without_body(request)
    return _private(await records.erase(key, request.path_params["decision_id"]))


@router.post(
    "/v1/feedback",
    **operation(
        bodies.FeedbackResponse, bodies.FeedbackRequest, {"decision_id": RECORD_ID["example"]} | _LABELS
    ),
)
async def give_feedback(request: Request) -> Response:
    """Label a decision"""
    records, key, body = await _with_body(request, bodies.FeedbackRequest)
    return _private(
        await records.give_feedback(
            key, body.decision_id, body.labels, bool(body.complaint), bool(body.new_options)
        )
    )


@router.post("/v1/review/next", **operation(bodies.ReviewResponse, bodies.NextItemRequest, {}))
async def next_review_item(request: Request) -> Response:
    """Lease the next item of the review queue, or renew the lease on the one held"""
    records, key, body = await _with_body(request, bodies.NextItemRequest)
    return _private(await records.next_item(key, body.session or f"ses_{os.urandom(12).hex()}"))


@router.post(
    "/v1/review/label",
    **operation(bodies.ReviewResponse, bodies.LabelItemRequest, _ITEM | _LABELS, conflict=_TAKEN),
)
async def label_review_item(request: Request) -> Response:
    """Label an item, and lease the next"""
    records, key, body = await _with_body(request, bodies.LabelItemRequest)
    overwrite = bool(body.overwrite)
    return _private(
        await records.label_item(
            key, body.session, body.decision_id, body.labels, overwrite, bool(body.new_options)
        )
    )


@router.post("/v1/review/skip", **operation(bodies.ReviewResponse, bodies.ItemRequest, _ITEM))
async def skip_review_item(request: Request) -> Response:
    """Send an item to the back of the queue, and lease the next"""
    records, key, body = await _with_body(request, bodies.ItemRequest)
    return _private(await records.skip_item(key, body.session, body.decision_id))


@router.post(
    "/v1/review/undo", **operation(bodies.ReviewResponse, bodies.ItemRequest, _ITEM, conflict=_TAKEN)
)
async def undo_review_item(request: Request) -> Response:
    """Take back this session's labels on an item, and lease it again"""
    records, key, body = await _with_body(request, bodies.ItemRequest)
    return _private(await records.undo_item(key, body.session, body.decision_id))


@router.get("/v1/review/progress", **operation(bodies.LabelProgress, missing=_NO_FILE))
async def get_label_progress(request: Request) -> Response:
    """Say how far the labelling of a file has come"""
    records, _ = _without_body(request)
    return _private(await records.progress(finish=False))


@router.post(
    "/v1/review/finish", **operation(bodies.LabelProgress, bodies.FinishRequest, {}, missing=_NO_FILE)
)
async def finish_labelling(request: Request) -> Response:
    """Start the fit that writes the profile. Its result comes in the progress"""
    records, _, _ = await _with_body(request, bodies.FinishRequest)
    return _private(await records.progress(finish=True))


@router.get("/v1/quality", **operation(bodies.Quality, parameter=HOURS))
async def get_quality(request: Request) -> Response:
    """Give each question's volume, audited error and drift"""
    records, key = _without_body(request)
    limits = HOURS["schema"]
    hours, *others = request.query_params.getlist("hours") or [str(limits["default"])]
    if others or not (
        hours.isascii() and hours.isdecimal() and len(hours) < 9 and 1 <= int(hours) <= limits["maximum"]
    ):
        raise HttpError(
            400, "invalid_request_error", f"hours: send one whole number from 1 to {limits['maximum']}."
        )
    return _private(await records.quality(key, int(hours)))


def _records(request: Request) -> tuple["Records", ApiKey]:
    key, records = authenticate(request).api_key, service_of(request).records
    if records is None:
        raise HttpError(
            404, "records_off", "This gateway keeps no records. Start it with --records records.db."
        )
    return records, key


def _without_body(request: Request) -> tuple["Records", ApiKey]:
    records, key = _records(request)
    key.spend()
    return records, key


async def _with_body(request: Request, model: type[W]) -> tuple["Records", ApiKey, W]:
    records, key = _records(request)
    return records, key, validate(model, (await receive(request)).document)


def _private(document: object) -> Response:
    """A copy in a cache would outlive an erasure."""
    return json_response(document, headers={"cache-control": "no-store"})
