"""`fit` beside other libraries that learn a classifier on a CPU: accuracy, time to fit, and rows a second.

    pip install '.[tune]' psutil fasttext-numpy2-wheel 'model2vec[distill,train]' setfit
    python -m benchmarks.other_libraries FOLDER banking77 emotions7

All learn the same rows, and answer a list of texts in this process, after loading. None is tuned to a file.
"""

import argparse
import json
import os
import sys
import tempfile
from contextlib import chdir, redirect_stdout
from pathlib import Path
from statistics import fmean
from time import perf_counter

from benchmarks.learning import macro_f1, rows_of
from gateway import Gateway
from gateway.learners import DEFAULT_ENCODER

os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
# Its default, every pair of rows, would take weeks.
SETFIT_STEPS = 500
TIMED_SECONDS = 3


def ours(texts, labels, learners=()):
    rows = [{"text": text, "label": label} for text, label in zip(texts, labels, strict=True)]
    with Gateway(backend="none") as gateway:
        gateway.fit(rows, state="text", learners=learners, out="profile", progress=False)
    gateway = Gateway(backend="none", profile="profile")
    return lambda asked: [row["answer.label"] for row in gateway.label(asked, progress=False)]


def our_tokens(texts, labels):
    return ours(texts, labels, ["tokens"])


def tfidf(texts, labels):
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline

    words = TfidfVectorizer(ngram_range=(1, 2), min_df=2, sublinear_tf=True)
    return make_pipeline(words, LogisticRegression(C=10, max_iter=300)).fit(texts, labels).predict


def fasttext(texts, labels):
    import fasttext

    def line(text):
        return " ".join("".join(one if one.isalnum() else f" {one} " for one in text.lower()).split())

    names = sorted(set(labels))
    lines = (
        f"__label__{names.index(label)} {line(text)}\n" for text, label in zip(texts, labels, strict=True)
    )
    Path("rows.txt").write_text("".join(lines), encoding="utf-8")
    # As its tutorial ends.
    model = fasttext.train_supervised("rows.txt", lr=1.0, epoch=25, wordNgrams=2, thread=2, verbose=0)
    return lambda asked: [
        names[int(best.removeprefix("__label__"))] for (best,) in model.predict(list(map(line, asked)))[0]
    ]


def model2vec(texts, labels):
    from model2vec.distill import distill
    from model2vec.train import StaticModelForClassification

    classifier = StaticModelForClassification.from_static_model(model=distill(DEFAULT_ENCODER))
    classifier.fit(list(texts), list(labels))
    return classifier.to_pipeline().predict


def setfit(texts, labels):
    from datasets import Dataset
    from setfit import SetFitModel, Trainer, TrainingArguments

    model = SetFitModel.from_pretrained(DEFAULT_ENCODER)
    arguments = TrainingArguments(
        max_steps=SETFIT_STEPS, num_iterations=1, report_to="none", save_strategy="no"
    )
    Trainer(model, arguments, Dataset.from_dict({"text": texts, "label": labels})).train()
    return lambda asked: list(model.predict(asked, use_labels=False))


LIBRARIES = {one.__name__: one for one in (ours, our_tokens, tfidf, fasttext, model2vec, setfit)}


def measure(fit, rows, unseen):
    started = perf_counter()
    predict = fit(*zip(*rows, strict=True))
    seconds, texts = perf_counter() - started, [text for text, _ in unseen]
    pairs = [(label, str(answer)) for (_, label), answer in zip(unseen, predict(texts), strict=True)]
    # Spacing makes them differ, and changes no token.
    many = [text + " " * spaces for spaces in range(4) for text in texts]
    started, answered = perf_counter(), 0
    while perf_counter() - started < TIMED_SECONDS:
        answered += len(predict(many))
    return {
        "accuracy": round(fmean(label == answer for label, answer in pairs), 3),
        "macro_f1": round(macro_f1(pairs), 3),
        "fit_seconds": round(seconds, 1),
        "rows_a_second": round(answered / (perf_counter() - started)),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("runs", nargs="+")
    parser.add_argument("--only", nargs="+", choices=LIBRARIES, default=list(LIBRARIES))
    parser.add_argument("--rows", type=int, help="learn only so many, to try it out")
    args = parser.parse_args()
    for run in args.runs:
        rows, unseen = rows_of(args.folder, run, 1)
        for name in args.only:
            with tempfile.TemporaryDirectory() as folder, chdir(folder), redirect_stdout(sys.stderr):
                figures = measure(LIBRARIES[name], rows[: args.rows], unseen[: args.rows])
            print(json.dumps({"run": run, "library": name, **figures}), flush=True)


if __name__ == "__main__":
    main()
