"""Measures reranking beside a cross-encoder, on sets made from BoolQ.

    python -m benchmarks.rerank BOOLQ.jsonl SCORES.jsonl [backend flags]

Each row of BOOLQ.jsonl is a System One request with a `title` and a `passage` as its state, and the label of its
question `q`. Every score is kept in SCORES.jsonl, so a stopped measurement resumes. Prints a JSON line for each figure.
"""

import argparse
import asyncio
import json
import time
from pathlib import Path
from typing import NamedTuple

import numpy
from sklearn.feature_extraction.text import TfidfVectorizer

from gateway import AsyncGateway
from gateway.cli.flags import IN_PROCESS_GROUPS, add_setting_flags, source_from
from gateway.jobs.evaluation.metrics import wilson_interval

CROSS_ENCODER = "cross-encoder/ms-marco-MiniLM-L6-v2"
INSTRUCTIONS = "Relevant means that the passage shows the answer is yes."
# The rows before these chose the prompt.
FIRST_ROW = 100
# Longer passages are left out, since a language model on a CPU takes seconds for each.
MOST_WORDS = 80
NEGATIVES = 3
RESAMPLES = 2000


class Row(NamedTuple):
    query: str
    title: str
    document: str
    is_yes: bool


class Search(NamedTuple):
    query: str
    # The query's own passage comes first.
    documents: list[str]
    word_scores: list[float]


def read_rows(path, start=0, end=None):
    rows = []
    for line in map(json.loads, path.read_text(encoding="utf-8").splitlines()[start:end]):
        title, passage = line["state"]["title"], line["state"]["passage"]
        if len(passage.split()) <= MOST_WORDS:
            rows.append(Row(line["questions"]["q"]["instructions"], title, passage, line["labels"]["q"]))
    return rows


def hardest_searches(rows, corpus, count):
    """Negatives are the other articles' passages that TF-IDF ranks highest. Keeps the queries where they lead most."""
    words = TfidfVectorizer(stop_words="english", sublinear_tf=True).fit(row.document for row in corpus)
    passages = words.transform(row.document for row in corpus)
    searches = []
    for row in rows:
        scores = (passages @ words.transform([row.query]).T).toarray().ravel()
        others = [
            index for index in numpy.argsort(-scores, kind="stable") if corpus[index].title != row.title
        ]
        chosen = [corpus.index(row), *others[:NEGATIVES]]
        searches.append(
            Search(row.query, [corpus[index].document for index in chosen], scores[chosen].tolist())
        )
    return sorted(searches, key=lambda one: one.word_scores[0] - one.word_scores[1])[:count]


class Scores:
    """Runs a system once for each query, and remembers its scores and CPU time."""

    def __init__(self, path):
        self._path = path
        lines = path.read_text(encoding="utf-8").splitlines() if path.exists() else []
        self._kept = {tuple(entry["key"]): entry for entry in map(json.loads, lines)}

    async def of(self, task, system, query, documents):
        key = (task, system.name, query)
        if key not in self._kept:
            await system.open()
            started = time.process_time()
            scores = await system.score(query, documents)
            self._kept[key] = {"key": key, "scores": scores, "cpu_seconds": time.process_time() - started}
            with self._path.open("a", encoding="utf-8") as file:
                print(json.dumps(self._kept[key]), file=file)
        return self._kept[key]


class Reranker:
    def __init__(self, gateway, instructions=None):
        self.name = "gateway, with instructions" if instructions else "gateway"
        self.open = gateway.open
        self._gateway, self._instructions = gateway, instructions

    async def score(self, query, documents):
        reply = await self._gateway.rerank(query, documents, instructions=self._instructions)
        return [one.relevance_score for one in sorted(reply.results, key=lambda one: one.index)]


class CrossEncoder:
    def __init__(self, instructions=None):
        self.name = "cross-encoder, with instructions in the query" if instructions else "cross-encoder"
        self._before = f"{instructions} " if instructions else ""
        self._model = None

    async def open(self):
        from transformers import AutoModelForSequenceClassification, AutoTokenizer

        if self._model is None:
            self._tokenizer = AutoTokenizer.from_pretrained(CROSS_ENCODER)
            self._model = AutoModelForSequenceClassification.from_pretrained(CROSS_ENCODER).requires_grad_(
                False
            )

    async def score(self, query, documents):
        queries = [self._before + query] * len(documents)
        pairs = self._tokenizer(queries, documents, padding=True, return_tensors="pt")
        return self._model(**pairs).logits[:, 0].tolist()


def with_interval(figure, count):
    """`figure` takes the positions of a sample. Gives it for all, and a 95% bootstrap interval."""
    samples = numpy.random.default_rng(0).integers(count, size=(RESAMPLES, count))
    low, high = numpy.percentile([figure(sample) for sample in samples], [2.5, 97.5])
    return [round(float(value), 3) for value in (figure(numpy.arange(count)), low, high)]


def report(task, system, **figures):
    print(json.dumps({"task": task, "system": system, **figures}), flush=True)


def ranks_of(scores):
    """Of each search's own passage. A tie counts against it."""
    return numpy.array([sum(score >= row[0] for score in row) for row in scores])


async def measure_search(searches, systems, kept):
    ranks, costs = {"TF-IDF": ranks_of([one.word_scores for one in searches])}, {}
    for system in systems:
        found = [await kept.of("search", system, one.query, one.documents) for one in searches]
        ranks[system.name] = ranks_of([entry["scores"] for entry in found])
        costs[system.name] = sum(entry["cpu_seconds"] for entry in found) / (len(found) * (1 + NEGATIVES))
    count = len(searches)
    for name, own in ranks.items():
        first, lead = int((own == 1).sum()), 1 / own - 1 / ranks["cross-encoder"]
        report(
            "search",
            name,
            queries=count,
            first=[first / count, *wilson_interval(first, count)],
            mrr=with_interval(lambda sample, own=own: (1 / own[sample]).mean(), count),
            mrr_over_cross_encoder=with_interval(lambda sample, lead=lead: lead[sample].mean(), count),
            cpu_seconds_a_document=costs.get(name),
        )


async def measure_instructions(rows, systems, kept):
    """A question has one labelled passage, so scores are compared across questions: does a yes outscore a no?"""
    scores = {system.name: [] for system in systems}
    for row in rows:
        for system in systems:
            scores[system.name] += (await kept.of("yes", system, row.query, [row.document]))["scores"]
    labels = numpy.array([row.is_yes for row in rows])

    def auc(name, sample):
        """The share of pairs in which the yes scores higher. scikit-learn's takes minutes over all the resamples."""
        drawn, is_yes = numpy.array(scores[name])[sample], labels[sample]
        return (1 + numpy.sign(drawn[is_yes, None] - drawn[~is_yes]).mean()) / 2

    for name in scores:
        figures = {
            "auc": lambda sample, name=name: auc(name, sample),
            "auc_over_gateway": lambda sample, name=name: auc(name, sample) - auc("gateway", sample),
            "auc_over_cross_encoder": lambda sample, name=name: (
                auc(name, sample) - auc("cross-encoder", sample)
            ),
        }
        measured = {figure: with_interval(compute, len(rows)) for figure, compute in figures.items()}
        report("yes", name, pairs=len(rows), yes=int(labels.sum()), **measured)


async def measure(args):
    rows, kept = read_rows(args.boolq, FIRST_ROW), Scores(args.kept)
    gateway = AsyncGateway.from_source(source_from(args, serving=False, defaults={"timeout": 3600}))
    plain = [CrossEncoder(), Reranker(gateway)]
    try:
        await measure_search(hardest_searches(rows, read_rows(args.boolq), args.searches), plain, kept)
        instructed = [CrossEncoder(INSTRUCTIONS), Reranker(gateway, INSTRUCTIONS)]
        await measure_instructions(rows[: args.pairs], [*plain, *instructed], kept)
    finally:
        await gateway.close()


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("boolq", type=Path, metavar="BOOLQ.jsonl")
    parser.add_argument("kept", type=Path, metavar="SCORES.jsonl")
    parser.add_argument("--searches", type=int, default=20, help="queries that rank four passages")
    parser.add_argument("--pairs", type=int, default=33, help="queries for the task with instructions")
    add_setting_flags(parser, IN_PROCESS_GROUPS)
    asyncio.run(measure(parser.parse_args()))


if __name__ == "__main__":
    main()
