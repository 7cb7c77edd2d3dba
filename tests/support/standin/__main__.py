"""The stand-in as a process. It prints its URL once it listens, and POST /standin sets its faults."""

import argparse
import signal

from tests.support.standin import MODES, StandIn


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, argument_default=argparse.SUPPRESS)
    parser.add_argument("--mode", choices=MODES)
    parser.add_argument("--delay", type=float)
    for name in ("port", "context", "canvas", "cap", "max-logprobs", "block-size"):
        parser.add_argument(f"--{name}", type=int)
    for name in ("model", "tokenizer", "root", "key", "version", "fingerprint"):
        parser.add_argument(f"--{name}")
    for name in ("logits", "processed", "mass-elsewhere", "ids-work", "metrics", "thought-block"):
        parser.add_argument(f"--{name}", action=argparse.BooleanOptionalAction)
    options = vars(parser.parse_args())
    endings = {signal.SIGINT, signal.SIGTERM}
    signal.pthread_sigmask(signal.SIG_BLOCK, endings)
    with StandIn(record=False, **options) as backend:
        print(backend.url, flush=True)
        signal.sigwait(endings)


main()
