"""The `label` command, and a person at its routes."""

import csv
import time

from tests.support.serving import gateway_process, wait_until


def write_table(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return path


def label_process(*flags, **options):
    return gateway_process(*flags, subcommand="label", wait_for="/v1/review/progress", **options)


class Reviewer:
    """`truth` takes an item, and gives its labels by the questions' ids."""

    def __init__(self, client, truth):
        self.client, self.truth = client, truth
        # Each item that it labelled, and how long each next one took to come.
        self.seen, self.waits = [], []
        self.reply = self.post("next")

    @property
    def item(self):
        return self.reply["item"]

    def post(self, action, **body):
        response = self.client.post(f"/v1/review/{action}", json=body)
        assert response.status_code == 200, response.text
        return response.json()

    def act(self, action, item=None, **body):
        started, item = time.perf_counter(), item or self.item
        self.reply = self.post(action, session=self.reply["session"], decision_id=item["decision_id"], **body)
        self.waits.append(time.perf_counter() - started)

    def label(self, count, pause=0.0):
        for _ in range(count):
            wait_until(self._has_item)
            self.seen.append(self.item)
            labels = self.truth(self.item)
            self.act("label", labels=labels, new_options=True)
            time.sleep(pause)

    def progress(self):
        return self.client.get("/v1/review/progress").raise_for_status().json()

    def finish(self):
        def is_done():
            time.sleep(0.1)
            return self.progress()["result"]["state"] != "fitting"

        self.post("finish")
        wait_until(is_done, 900)
        return self.progress()["result"]

    def _has_item(self):
        if self.item is None:
            time.sleep(0.05)
            self.reply = self.post("next", session=self.reply["session"])
        return self.item is not None
