"""How much room many `Labeller`s leave at a backend that answers 429 once its places are full.

python -m benchmarks.crowding
"""

import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count

from gateway import Gateway, Labeller, Noul, OverloadedError
from tests.support.standin import StandIn

PLACES, SECONDS_A_CALL, SECONDS = 32, 0.4, 60
QUESTIONS = {"late": Noul("Is it late?")}


def keep_labelling(labeller, name, stop):
    for batch in count():
        if stop.is_set():
            return
        labelled = labeller({"text": [f"{name} {batch} {row}" for row in range(100)]})
        assert not any(labelled["error"])


def is_answered(gateway, number):
    try:
        return bool(gateway.decide(f"live {number}", QUESTIONS))
    except OverloadedError:
        return False


def measure(workers):
    with (
        StandIn() as backend,
        Gateway(upstream=backend.url) as live,
        ThreadPoolExecutor(workers + 4) as threads,
    ):
        labellers = [Labeller(QUESTIONS, upstream=backend.url, progress=False) for _ in range(workers)]
        for labeller in labellers:
            labeller({"text": []})
        backend.limit, backend.delay, stop, answers = PLACES, SECONDS_A_CALL, threading.Event(), []
        running = [threads.submit(keep_labelling, one, name, stop) for name, one in enumerate(labellers)]
        served = backend.served
        for number in range(4 * SECONDS):
            answers.append(threads.submit(is_answered, live, number))
            time.sleep(0.25)
        used = (backend.served - served) * SECONDS_A_CALL / SECONDS / PLACES
        stop.set()
        backend.delay = 0
        for one in running:
            one.result()
    return {
        "workers": workers,
        "live_answered": sum(one.result() for one in answers) / len(answers),
        "used": used,
    }


if __name__ == "__main__":
    for workers in (2, 8):
        print(json.dumps(measure(workers)), flush=True)
