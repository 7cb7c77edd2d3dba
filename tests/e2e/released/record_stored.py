"""Records what a release stores for heads, `label` and `batch --ray`. `test_stored.py` opens it.

python -m tests.e2e.released.record_stored tests/e2e/released/COMMIT
"""

import contextlib
import json
import shutil
import sqlite3
import sys
import tempfile
from pathlib import Path
from unittest import mock

from gateway import Gateway
from gateway.cluster.ray_data import Cluster
from gateway.learners.encoders.files import find_encoder
from tests.cluster.conftest import OneProcess
from tests.support.labelled import run
from tests.support.labelling import Reviewer, label_process, write_table
from tests.support.topics import FILLER, TEAMS, WORDS, topic_rows, topic_texts

ON_THE_ENCODER = ["--backend", "none", "--encoder", "encoder"]
FITS = {
    **{name: {"label": "team", "learners": [name]} for name in ("logistic", "ngrams", "tokens", "tuned")},
    "tokens-first": {"label": "team"},
    "option-bound": {"label": "team", "min_recall": {"sales": 0.7}},
    "out-of-scope": {"label": "team", "out_of_scope": "sales"},
    "tags": {"tags": "tags"},
    "fields": {"label": "decision", "state": ["text", "amount", "plan"]},
}


def table(count, seed=0):
    rows = []
    for at, row in enumerate(topic_rows(count, seed)):
        team, amount, plan = row["labels"]["team"], at * 37 % 200, ("basic", "plus")[at % 2]
        decision = team if amount < (60, 150)[at % 2] else "check"
        tags = [team, *(word for word in ("urgent", "thanks") if word in row["state"].split())]
        fields = {"text": row["state"], "amount": amount, "plan": plan}
        rows.append(fields | {"team": team, "decision": decision, "tags": tags})
    return rows


def answers_of(name):
    """Like the functions below, it works in the current folder."""
    rows = [*table(8, seed=1), {"text": "Unheard of.", "amount": 9000, "plan": "plus"}]
    fields = FITS[name].get("state", ["text"])
    with Gateway(backend="none", encoder="encoder", profile=f"{name}.profile") as gateway:
        return list(gateway.label([{key: row[key] for key in fields} for row in rows], progress=False))


def labelling(count):
    """Labels so many more rows. Returns how many had a label before, and the reserved rows that came."""
    truth = {row["text"]: row["team"] for row in table(300)}
    asked = ["--state", "text", "--options", *TEAMS, "--max-error", 0.2, "--records", "labels.db"]
    with label_process("rows.csv", *asked, *ON_THE_ENCODER) as client:
        reviewer = Reviewer(client, lambda item: {"label": truth[item["state"]]})
        progress = reviewer.progress()
        reviewer.label(count, 0.02)
    reserved = [item["state"] for item in reviewer.seen if item["blind"]]
    return {key: progress[key] for key in ("labels", "random_labels")} | {"reserved": reserved}


def batch_to_folder(out):
    """Returns the numbers of the first rows of the parts that it did."""
    cluster = OneProcess()
    with mock.patch.object(Cluster, "joined", lambda self: contextlib.nullcontext(cluster)):
        assert run("batch", "in", "--out", out, *ON_THE_ENCODER, "--profile", "tokens.profile", "--ray") == 0
    return [span.first for span in cluster.spans]


def _save_encoder():
    """Random weights, few enough to commit, so that no sample depends on a download."""
    import tokenizers
    import torch
    import transformers

    words = ["[UNK]", "[PAD]", *dict.fromkeys(" ".join([*WORDS.values(), FILLER]).split())]
    sizes = {"hidden_size": 32, "intermediate_size": 32, "num_attention_heads": 2, "num_hidden_layers": 2}
    torch.manual_seed(0)
    config = transformers.BertConfig(vocab_size=len(words), max_position_embeddings=64, **sizes)
    transformers.BertModel(config, add_pooling_layer=False).save_pretrained("encoder")
    vocabulary = {word: at for at, word in enumerate(words)}
    tokenizer = tokenizers.Tokenizer(tokenizers.models.WordLevel(vocabulary, "[UNK]"))
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    tokenizer.save("encoder/tokenizer.json")


def _found_by_its_name(source):
    """A profile names its encoder, which must not be a temporary folder's path."""
    files = find_encoder(source)
    return files._replace(pin=files.pin.model_copy(update={"source": source}))


def _record():
    _save_encoder()
    with (
        mock.patch("gateway.learners.learner._MANY_ROWS", 200),
        mock.patch("gateway.learners.encoders.files.find_encoder", _found_by_its_name),
    ):
        for name, options in FITS.items():
            rows = table(500 if name == "tokens-first" else 300)
            with Gateway(backend="none", encoder="encoder") as gateway:
                options = {"state": "text", "max_error": 0.2} | options
                gateway.fit(rows, out=f"{name}.profile", progress=False, **options)

    Path("in").mkdir()
    write_table(Path("in/a.csv"), [{"text": text} for text in topic_texts(260)])
    batch_to_folder("out")

    write_table(Path("rows.csv"), [{"text": row["text"]} for row in table(300)])
    labelling(30)
    with contextlib.closing(sqlite3.connect("labels.db")) as records:
        Path("labels.sql").write_text("\n".join(records.iterdump()) + "\n", encoding="utf-8")
    then = {"labelling": labelling(40), "answers": {name: answers_of(name) for name in FITS}}
    Path("then.json").write_text(json.dumps(then) + "\n")


if __name__ == "__main__":
    release = Path(sys.argv[1]).resolve()
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        _record()
        shutil.copytree(scratch, release / "stored", ignore=shutil.ignore_patterns("labels.db*"))
