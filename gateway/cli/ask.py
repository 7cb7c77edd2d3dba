"""systemone-gateway ask"""

import argparse
import asyncio
import sys
from pathlib import Path
from typing import Any

from rich.bar import Bar
from rich.console import Console
from rich.table import Table
from rich.text import Text

from gateway.cli.connection import add_connection_flags, connect
from gateway.cli.evidence import evidence_lines
from gateway.data.documents import parse_document, read_named
from gateway.data.errors import FileError
from gateway.jobs.media_columns import MediaFile, request_fields
from gateway.jobs.replies import CheckedReply, ignored_warning
from gateway.jobs.retrying import RetryingClient, RetryPolicy
from gateway.progress import printable
from gateway.strict_json import as_text, encode

_BAR_WIDTH = 30
_NAME_WIDTH = 40


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "request", metavar="REQUEST.json", help="a /v1/systemone body, or - for standard input"
    )
    parser.add_argument("--json", action="store_true", help="print JSON even on a terminal")
    for kind, what in (("audio", "a recording"), ("image", "an image")):
        parser.add_argument(
            f"--{kind}",
            action="append",
            default=[],
            type=Path,
            metavar="FILE",
            help=f"adds {what}; may be repeated",
        )
    add_connection_flags(parser)


def run(args: argparse.Namespace) -> int:
    name, text = read_named(args.request)
    request = parse_document(name, text)
    # Checked here, so that a wrong file doesn't wait for a model to load.
    if (
        not isinstance(request, dict)
        or "state" not in request
        or not isinstance(request.get("questions"), dict)
    ):
        raise FileError(name, "a request is a JSON object with `state` and a map of `questions`.")
    files = [MediaFile("image", (name, None), f"--image {path}", path) for path in args.image]
    files += [MediaFile("audio", (name, None), f"--audio {path}", path) for path in args.audio]
    for field, attached in request_fields(files).items():
        if request.get(field):
            raise FileError(name, f"it has its own `{field}`. Give them there or by a flag, and not both.")
        request[field] = attached
    reply = asyncio.run(_ask(args, request))
    if args.json or not sys.stdout.isatty():
        sys.stdout.buffer.write(encode(reply.body) + b"\n")
    else:
        show(reply, Console())
    return 0


async def _ask(args: argparse.Namespace, request: dict[str, Any]) -> CheckedReply:
    async with connect(args) as server:
        client = RetryingClient(
            server, low_priority=False, retry_policy=RetryPolicy(outage=3, first_contact=1)
        )
        # In process, --model chooses the default.
        return await client.ask({"model": args.model, **request} if args.url and args.model else request)


def show(reply: CheckedReply, console: Console) -> None:
    if reply.ignored:
        console.print(Text(printable(ignored_warning(reply.ignored))))
    for key, answer in reply.answers.items():
        summary, outcomes = _describe(answer)
        if answer.get("x_answered_by"):
            summary += f", by {answer['x_answered_by']}"
        if answer.get("x_review"):
            summary += ", needs review"
        if answer.get("x_review_reason"):
            summary += f" ({answer['x_review_reason']})"
        if answer.get("x_near_miss"):
            summary += f" (not quite the profile's question {answer['x_near_miss']})"
        if answer.get("x_low_mass"):
            summary += ", but the model wanted to write none of the options"
        console.print(Text.assemble((printable(key), "bold"), "  ", printable(summary)))
        table = Table.grid(padding=(0, 2), pad_edge=True)
        table.add_column(max_width=_NAME_WIDTH, overflow="fold")
        top = max(probability for _, probability in outcomes)
        picked = answer.get("tags", [name for name, probability in outcomes if probability == top])
        for name, probability in outcomes:
            bar = Bar(1, 0, probability, width=_BAR_WIDTH, color="cyan" if name in picked else "grey50")
            table.add_row(Text(printable(name)), bar, f"{probability:6.1%}")
        console.print(table, *evidence_lines(answer), "")
    for key in reply.skipped:
        console.print(Text.assemble((printable(key), "bold"), "  skipped\n"))
    console.print(Text(f"{printable(reply.model)}, {reply.seconds:.2f} s", "dim"))


def _describe(answer: dict[str, Any]) -> tuple[str, list[tuple[str, float]]]:
    if "noul" in answer:
        yes = answer["noul"]
        return "yes" if yes >= 0.5 else "no", [("yes", yes), ("no", 1 - yes)]
    confidence = f", confidence {answer['confidence']:.2f}" if "confidence" in answer else ""
    outcomes = list(answer["probabilities"].items())
    if "choice" in answer or "tags" in answer:
        picked = answer["choice"] if "choice" in answer else ", ".join(answer["tags"]) or "no tags"
        return picked + confidence, sorted(outcomes, key=lambda outcome: -outcome[1])
    legend = {key: as_text(level) for key, level in answer.get("legend", {}).items()}
    return f"{answer['score']:.2f}{confidence}", [(f"{key} {legend.get(key, '')}", p) for key, p in outcomes]
