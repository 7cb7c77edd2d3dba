"""Which rows are copies of each other, and which of them certify."""

import random
import unicodedata
from collections import Counter

import pytest

from gateway.jobs.evaluation.examples import Example
from gateway.learn.dataset import Case
from gateway.learn.near_copies import group_near_copies
from gateway.learn.options import Budget
from gateway.learn.shapes import shape_of
from gateway.learn.split import split_rows
from gateway.policy.states import StateShape
from tests.support.topics import topic_rows

BUDGET = Budget(0.05, 0.05)
TEXTS = [row["state"] for row in topic_rows(150)]


def groups_of(states):
    return group_near_copies(list(map(shape_of(states, None, {}, []).wording, states))).tolist()


def split_of(groups, budget=BUDGET, is_random=lambda row: True):
    examples = (Example(0, {"state": f"message {group}"}, {}) for group in groups)
    cases = [Case.of(one, StateShape(), 0, is_random(row)) for row, one in enumerate(examples)]
    return split_rows(cases, groups, budget)


def test_accents_saved_as_two_characters_change_no_wording_and_no_split():
    def read(form):
        states = [unicodedata.normalize(form, f"café fermé {text}") for text in TEXTS]
        cases = [Case.of(Example(0, {"state": state}, {}), StateShape(), 0, True) for state in states]
        split = split_rows(cases, list(range(len(cases))), BUDGET)
        return [(case.wording, case.fingerprint) for case in cases], split

    assert read("NFD") == read("NFC")


def test_edits_are_near_copies_and_other_words_for_one_thing_are_not():
    texts = [
        "I was charged twice for order 1182, please refund one of the payments.",
        "The app crashes whenever I open the settings page on my phone.",
        "i was charged twice for order 99307 please refund one of the payments!!",
        "Hi, the app crashes whenever I open the settings page on my phone. Thx",
        "You billed me two times for a single order. Can I get the money back?",
        "Could you send a quote for fifty seats?",
    ]
    assert groups_of(texts) == [0, 1, 0, 1, 4, 5]


def test_a_long_footer_makes_no_copies():
    footer = " ".join(
        random.Random(0).choices(["notice", "sender", "confidential", "if", "you", "the"], k=91)
    )
    states = [f"{text}\n{footer}" if row % 5 < 2 else text for row, text in enumerate(TEXTS)]
    assert len(set(groups_of(states))) == len(TEXTS)


@pytest.mark.parametrize(
    ("field", "values", "are_copies"),
    [("rating", (1, 5), False), ("plan", ("free", "gold"), False), ("ticket_id", None, True)],
)
def test_a_number_or_a_category_tells_rows_apart_and_an_id_does_not(field, values, are_copies):
    states = [
        {"text": text, field: values[side] if values else 1000 * side + row}
        for side in (0, 1)
        for row, text in enumerate(TEXTS)
    ]
    assert len(set(groups_of(states))) == len(TEXTS) * (1 if are_copies else 2)


@pytest.mark.parametrize(("rows", "certifying"), [(117, 0), (118, 59), (1000, 500), (10_000, 1500)])
def test_a_large_file_gives_up_a_small_share_and_different_rows_are_set_aside_only_once(rows, certifying):
    split = split_of(range(rows))
    assert (len(split.traffic), len(split.teaching)) == (certifying, rows - certifying)
    assert split.messages == split.traffic
    assert len(split_of(range(rows), None).teaching) == rows


def test_repeats_stay_among_the_rows_that_certify():
    groups = [0] * 400 + list(range(1, 1601))
    split = split_of(groups)
    assert Counter(groups[row] for row in split.traffic)[0] / len(split.traffic) == pytest.approx(
        0.2, abs=0.03
    )
    assert set(split.traffic).isdisjoint(split.learning)
    assert {groups[row] for row in split.frequent} == {0}


def test_whole_messages_are_reserved_and_counted_once():
    groups = list(range(300)) * 20
    split = split_of(groups)
    reserved = [groups[row] for row in split.messages]
    assert len(reserved) == len(set(reserved)) == len(split.teaching) == 150
    assert set(reserved).isdisjoint(groups[row] for row in split.learning)


def test_only_rows_drawn_at_random_certify():
    split = split_of(range(1000), is_random=lambda row: row < 100)
    assert sorted(split.traffic) == sorted(split.messages) == list(range(100))
