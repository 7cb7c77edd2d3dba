"""The command line's entry point."""

import argparse
import contextlib
import errno
import importlib
import os
import signal
import sys
from collections.abc import Sequence

from gateway import __version__
from gateway.core.errors import GatewayError
from gateway.hangups import hangups_held
from gateway.open_files import raise_open_files_limit

# The module, the usual arguments, and a summary.
_COMMANDS = {
    "serve": ("serve", "[--upstream URL] [--profile FILE]", "run the server"),
    "ask": ("ask", "REQUEST.json", "answer one request from a file"),
    "doctor": ("doctor", "[--upstream URL]", "probe the backend, and check its answers"),
    "batch": ("batch", "FILE --out FILE [--questions FILE]", "label every row of a file"),
    "label": (
        "label",
        "FILE --options NAME ... --records labels.db",
        "label the rows of a file that teach most, up to a certified profile",
    ),
    "eval": ("evaluate", "FILE [--questions FILE]", "measure answers against labelled rows"),
    "fit": (
        "fit",
        "FILE --out PROFILE [--max-error SHARE]",
        "learn fast, certified answers from labelled rows",
    ),
    "calibrate": ("calibrate", "FILE --out PROFILE", "fit the model's own probabilities to labelled rows"),
    "inspect": ("inspect", "PROFILE", "say what a profile holds, and how well it did"),
    "records": ("records", None, "export the labelled records of a server's decisions"),
}
_INTERRUPTED = 130
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def main(arguments: Sequence[str] | None = None) -> int:
    try:
        try:
            arguments = sys.argv[1:] if arguments is None else arguments
            if list(arguments[:1]) not in (["serve"], ["label"]):
                return _run(arguments)
            # Before the slow imports, since a container's first process ignores a signal that has no handler.
            signal.signal(signal.SIGTERM, _exit_cleanly)
            with hangups_held():
                return _run(arguments)
        finally:
            # None if the caller has closed it.
            if sys.stdout:
                sys.stdout.flush()
    except GatewayError as error:
        return _fail(error.message)
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:
        return 1
    except OSError as error:
        what = error.filename or (
            "can't write the output" if error.errno in _NO_ROOM else "the system failed"
        )
        return _fail(f"{what}: {error.strerror or error}.")
    finally:
        _drop_unwritten_output()


def _run(arguments: Sequence[str]) -> int:
    # Mostly one text is tokenized at a time, which a pool of threads would only slow.
    os.environ.setdefault("TOKENIZERS_PARALLELISM", "false")
    raise_open_files_limit()
    parser = argparse.ArgumentParser(prog="systemone-gateway", description="A self-hosted decision server.")
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    commands = parser.add_subparsers(title="commands", required=True, metavar="COMMAND")
    for name, (module_name, usual, summary) in _COMMANDS.items():
        usage = usual and f"%(prog)s {usual} [options]"
        # An abbreviated flag would break when a later release adds one that starts the same.
        command = commands.add_parser(
            name, help=summary, usage=usage, description=summary, allow_abbrev=False
        )
        # Only the chosen command is imported, so that each starts quickly.
        if list(arguments[:1]) == [name]:
            module = importlib.import_module(f"gateway.cli.{module_name}")
            module.add_arguments(command)
            command.set_defaults(run=module.run)
    parsed = parser.parse_args(arguments)
    return int(parsed.run(parsed))


def _exit_cleanly(number: int, frame: object) -> None:
    """uvicorn also raises the signal again once it has drained, and that must not count as a crash."""
    raise SystemExit(0)


def _fail(message: str) -> int:
    from gateway.progress import printable

    # Standard error may be the very file that is full.
    with contextlib.suppress(OSError):
        print(f"error: {printable(message)}", file=sys.stderr)
    return 2


def _drop_unwritten_output() -> None:
    """Python would try it again at exit, and replace our status with its own."""
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:
            with open(os.devnull, "wb") as nowhere:
                os.dup2(nowhere.fileno(), stream.fileno())
