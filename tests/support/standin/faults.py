"""Ways for an inference call to go wrong."""

from tests.support.standin.sampler import Output

STATUSES = ("401", "403", "404", "500", "502", "503", "504")
FAULTS = (
    *STATUSES,
    "400",  # its message quotes the request
    "busy",  # 503, as from a full queue
    "dead",  # 500, and /health is 503
    "loading",  # 503 on every route
    "drop",  # closes the connection with no reply
    "truncate",  # closes it half-way through the reply
    "stall",  # answers only once `fault` is something else; in `faults`, never
    "garbage",  # 200, and not JSON
    "missing_candidate",
    "few_rows",
    "few_choices",
    "nan",
    "floor",
    "wrong_echo",  # the tokens emitted are not the canvas's
    "wrong_prompt",  # the chat route's template ends its prompt elsewhere
)


def spoil(output: Output, fault: str | None, ids: list[int]) -> Output:
    tokens, rows, reason = output
    if fault == "missing_candidate":
        rows = [{token: value for token, value in row.items() if token not in ids[-1:]} for row in rows]
    elif fault == "few_rows":
        tokens, rows = tokens[:-1], rows[:-1]
    elif fault in ("nan", "floor"):
        rows = [dict.fromkeys(row, float("nan") if fault == "nan" else -9999.0) for row in rows]
    elif fault == "wrong_echo":
        tokens = [token + 1 for token in tokens]
        rows = [{token: -1.0, **row} for token, row in zip(tokens, rows, strict=True)]
    return Output(tokens, rows, reason)
