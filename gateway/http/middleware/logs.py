"""JSON logs, one object a line. They hold no state, key or stack trace."""

import logging
import sys
import traceback
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import orjson

from gateway.core.errors import BackendError
from gateway.http.context import RequestContext

log = logging.getLogger("gateway")


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry: dict[str, Any] = {
            "time": datetime.fromtimestamp(record.created, UTC),
            "level": record.levelname.lower(),
            # Libraries put tracebacks and values on a message's later lines.
            "message": record.getMessage().strip().partition("\n")[0],
            **getattr(record, "fields", {}),
        }
        if record.exc_info and record.exc_info[1]:
            entry["exception"] = describe(record.exc_info[1])
        return orjson.dumps(entry, default=str).decode()


def configure_logging(level: str) -> None:
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(JsonFormatter())
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    log.setLevel(level.upper())
    # Its warnings quote the body.
    logging.getLogger("python_multipart").setLevel(logging.CRITICAL)


def describe(error: BaseException) -> str:
    """The kind and the place. The message is left out, since it may quote a caller."""
    frames = traceback.extract_tb(error.__traceback__)
    place = f" at {Path(frames[-1].filename).name}:{frames[-1].lineno}" if frames else ""
    return type(error).__name__ + place


def log_request(context: RequestContext, seconds: float, quiet: bool) -> None:
    level = logging.DEBUG if quiet else logging.WARNING if context.status >= 500 else logging.INFO
    if not log.isEnabledFor(level):
        return
    fields: dict[str, Any] = {
        "request_id": context.request_id,
        "route": context.route,
        "status": context.status,
        "ms": round(seconds * 1000, 1),
    }
    if context.api_key.name:
        fields["key_name"] = context.api_key.name
    if context.model:
        fields["model"] = context.model
    if context.traceparent:
        fields["trace_id"] = context.traceparent[3:35]
    fields.update(context.work)
    if context.error:
        fields["error"] = context.error.kind
        # A refusal's message names the caller's own ids and keys, so only the backend's faults are spelled out.
        if isinstance(context.error, BackendError):
            fields["reason"] = context.error.message
    # Made by hand, since `log.log` would search the stack for a caller that is never shown.
    log.handle(log.makeRecord(log.name, level, "", 0, "request", (), None, extra={"fields": fields}))
