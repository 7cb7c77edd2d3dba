"""A cascade of two stand-ins for System One servers, fitted with the second as its teacher."""

import contextlib

from tests.support.configs import write_config
from tests.support.labelled import run, write_rows
from tests.support.requests import choice
from tests.support.system_one import hosted
from tests.support.topics import topic_rows

QUESTIONS = {"team": choice("billing", "sales")}


def small(state, question, outcomes):
    return state.split()[0], 0.95


def large(state, question, outcomes):
    return "sales" if "changed" in state else state.split()[0], 0.99


def _fit(*arguments):
    assert run("fit", *arguments) == 0


@contextlib.contextmanager
def taught_cascade(folder, fit=_fit):
    """Yields the config file, whose model is `auto`, and the teacher."""
    with hosted(small, "small") as fast, hosted(large, "large") as strong:
        models = {
            "fast": fast.as_model(cost=1),
            "strong": strong.as_model(cost=10),
            "auto": {"cascade": ["fast", "strong"], "profile": "auto.profile"},
        }
        config = write_config(folder / "gateway.yaml", models)
        rows = [
            {"state": f"{team} {row['state']}", "questions": QUESTIONS}
            for team, row in zip(["billing", "sales"] * 40, topic_rows(80), strict=True)
        ]
        flags = ["--model", "auto", "--teacher", "strong", "--method", "model", "--max-error", "0.1"]
        rows = write_rows(folder / "rows.jsonl", rows)
        fit(rows, "--config", config, *flags, "--no-cache", "--out", folder / "auto.profile")
        yield config, strong
