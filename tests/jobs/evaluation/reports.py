"""Runs made of given answers, and a reader for their pages."""

from html.parser import HTMLParser

from gateway.core.question_key import question_key
from gateway.dialects.shared.questions import question_of
from gateway.jobs.evaluation.asking import Failed, Reply
from gateway.jobs.evaluation.examples import Example, Label, Labelled
from gateway.jobs.evaluation.groups import group_answers
from gateway.jobs.evaluation.report.page import render_report
from gateway.jobs.evaluation.summary import summarise
from gateway.jobs.evaluation.terminal import as_lines


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.attributes, self.text = [], set(), ""
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes |= {name for name, _ in attributes}

    def handle_data(self, data):
        self.text += data


def row(label, answer, probability=0.9, state="words", random=True, **flags):
    """`label` and `answer` are positions. An answer of None fails."""
    return label, answer, probability, state, random, flags


class Run:
    def __init__(self, rows, names=("a", "b"), kind="choice", max_error=None, first_level=None):
        criteria = {"choice": dict.fromkeys(names), "score": list(names), "noul": None}[kind]
        question = question_of(kind, "Which?", criteria, ())
        key, keys = question_key(question), names if kind == "choice" else list(map(str, range(len(names))))
        labelled, results = Labelled("rows.csv", first_level=first_level), []
        for line, (label, answer, probability, state, random, flags) in enumerate(rows, 1):
            labelled.examples.append(
                Example(line, {"state": state}, {"q": Label(question, key, label, random)})
            )
            if answer is None:
                results.append(Failed(f"fault {line}."))
                continue
            given = dict.fromkeys(keys, (1 - probability) / (len(keys) - 1)) | {keys[answer]: probability}
            wire = {"noul": probability, "choice": names[answer], "probabilities": given, **flags}
            results.append(Reply("model", {"q": wire}, None, None))
        self.groups = group_answers(labelled, results)
        self.summary = summarise(labelled, results, self.groups, max_error, fields={}, concurrency=1)
        (self.question,) = self.summary["questions"]
        self.html = render_report(self.summary, self.groups)
        self.page = Page(self.html).text
        self.printed = " ".join(" ".join(as_lines(self.summary)).split())

    def says(self, text):
        return text in self.page and text in self.printed
