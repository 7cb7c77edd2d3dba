"""Whole warnings for a program that has set up no logging. Python would show their titles alone."""

import logging
import sys


class _LastResort(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if len(_log.handlers) == 1 and not (_log.propagate and logging.root.handlers):
            fields = dict(getattr(record, "fields", {}))
            reason = fields.pop("reason", "")
            details = (
                f" ({', '.join(f'{name}: {value}' for name, value in fields.items())})" if fields else ""
            )
            print(f"{self.format(record)}{details}{reason and '. '}{reason}", file=sys.stderr)


_log = logging.getLogger("gateway")
_HANDLER = _LastResort(logging.WARNING)


def show_whole_warnings() -> None:
    _log.addHandler(_HANDLER)
