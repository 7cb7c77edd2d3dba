"""Cutting states into windows and parts."""

import itertools
import json
import random

import pytest

from gateway.core.errors import InvalidRequestError
from gateway.core.layers.occlusion import MOST_REMOVALS, Occlusion, first_parts, most_removals
from gateway.core.state.parts import divide, without
from gateway.core.state.places import Place, content_at, text_of, value_at
from gateway.core.state.windows import split_into_windows

ENDINGS = (". ", "? ", "!\n", ".\r\n\r\n", '." ', "。")
WORDS = ("parcel", "a", "naïve", "😀😀", 'say "no"', "back\\slash", "遅れています", "x" * 30)


def count_tokens(text):
    """Uneven, as a real tokenizer is."""
    return len(text.encode()) // 4 + text.count("😀") * 2 + 1


def windows_of(state, tokens):
    return list(split_into_windows(state, tokens, count_tokens))


def some_text(chance, sentences):
    longest = chance.choice((3, 10, 120))
    return "".join(
        " ".join(chance.choices(WORDS, k=chance.randint(1, longest))) + chance.choice(ENDINGS)
        for _ in range(sentences)
    )


def some_state(chance, depth=0):
    kind = chance.choice("tttnlo" if depth else "tlo") if depth < 3 else chance.choice("tn")
    if kind in "tn":
        return some_text(chance, chance.choice((0, 1, 2, 20) if depth else (40,))) if kind == "t" else 10**25
    members = [some_state(chance, depth + 1) for _ in range(chance.randint(0 if depth else 1, 7))]
    return members if kind == "l" else {f"k{index}": one for index, one in enumerate(members)}


def leaves(value, path=()):
    if value and isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from leaves(value[key], (*path, key))
    else:
        yield path, value


@pytest.mark.parametrize("seed", range(6))
def test_windows_fit_leave_nothing_out_and_know_their_places(seed):
    chance = random.Random(seed)
    for _ in range(25):
        state, tokens = some_state(chance), chance.choice((48, 100, 400))
        seen = {}
        for window in windows_of(state, tokens):
            assert count_tokens(text_of(window.state)) <= tokens and window.weight > 0
            assert type(window.state) is type(state)
            for path, leaf in leaves(window.state):
                place = window.locate(Place(path, 0, len(leaf)) if isinstance(leaf, str) else Place(path))
                assert content_at(state, place) == leaf
                seen.setdefault(place.path, set()).update(range(place.start or 0, place.end or 0))
        assert seen == {
            path: set(range(len(leaf) if isinstance(leaf, str) else 0)) for path, leaf in leaves(state)
        }


def test_text_is_cut_at_sentences_and_neighbours_meet_in_some_window():
    sentences = [f"Dr. Lee sent parcel number {number} on time. " for number in range(100)]
    windows = [window.state for window in windows_of("".join(sentences), 100)]
    assert 11 <= len(windows) <= 13
    assert all(text.startswith("Dr. Lee") and text.endswith("time. ") for text in windows)
    for first, second in itertools.pairwise(sentences):
        assert any(first + second in text for text in windows)


def test_messages_stay_whole_and_a_long_one_keeps_its_role():
    messages = [{"role": "user", "content": f"First {number}. Second {number}."} for number in range(30)]
    messages[20] = {"role": "tool", "content": "A line of output.\n" * 100}
    windows = windows_of({"subject": "Late parcel", "messages": messages, "id": 7}, 100)
    for window in windows:
        assert list(window.state) == ["subject", "messages", "id"]
        for message in window.state["messages"]:
            assert message in messages or (message["role"] == "tool" and message["content"].endswith("\n"))
    assert {window.place.path for window in windows} == {("messages",), ("messages", 20, "content")}


def test_a_text_with_no_gaps_is_cut_anywhere():
    text = "".join(map(chr, range(0x4E00, 0x5200)))
    assert set("".join(window.state for window in windows_of(text, 50))) == set(text)


@pytest.mark.parametrize("value", ["text", "", [], 5])
def test_a_name_that_fills_the_window_is_refused_and_never_dropped(value):
    with pytest.raises(InvalidRequestError, match="Raise window_tokens"):
        windows_of({"a": "Some text. " * 50, "k" * 400: value}, 50)


def test_counting_takes_few_calls():
    texts = []
    windows = list(
        split_into_windows(
            some_text(random.Random(1), 3000), 2000, lambda text: texts.append(text) or count_tokens(text)
        )
    )
    assert len(texts) <= 2 * len(windows)


def test_parts_are_sentences_fields_and_messages():
    text = "  Mr. Li paid $3.50, e.g. by card.  Really?\r\n1. Call him\n\n好。不好"
    assert [content_at(text, part) for part in divide(text, Place(), 12)] == [
        "Mr. Li paid $3.50, e.g. by card.", "Really?", "1. Call him", "好。", "不好",
    ]  # fmt: skip
    chat = [{"role": "user", "content": "One."}, {"role": "user", "content": "Two. Three."}]
    first, second = divide(chat, Place(), 12)
    assert (first.path, divide(chat, first, 6)) == ((0,), [])
    assert divide(chat, second, 6) == [Place((1, "content"), 0, 4), Place((1, "content"), 5, 11)]
    assert first_parts({"role": "admin", "action": "drop"}).parts == [Place(("role",)), Place(("action",))]
    assert (first_parts("One.").parts, most_removals("One."), most_removals(chat)) == (
        [Place()],
        1,
        MOST_REMOVALS,
    )


def test_removal_leaves_the_rest_as_it_was():
    text = "A b.\nC d. E f.\nG h."
    assert [without(text, part) for part in divide(text, Place(), 12)] == [
        "C d. E f.\nG h.", "A b.\nE f.\nG h.", "A b.\nC d.\nG h.", "A b.\nC d. E f.",
    ]  # fmt: skip
    state = {"a": [1, {"b": 2, "c": 3}], "d": 4}
    before = json.dumps(state)
    assert without(state, Place(("a", 1, "b"))) == {"a": [1, {"c": 3}], "d": 4}
    assert without(state, Place(("a",), 0, 2)) == {"a": [], "d": 4}
    assert json.dumps(state) == before


def search(state, value):
    occlusion, removals = Occlusion(state, first_parts(state)), 0
    while wanted := occlusion.wanted:
        removals += len(wanted)
        occlusion.take({part: value(state) - value(without(state, part)) for part in wanted})
    assert removals <= most_removals(state) <= MOST_REMOVALS
    return occlusion.strongest


def test_one_sentence_is_found_among_thousands_whatever_the_noise():
    chance = random.Random(0)

    def value(state):
        return 0.8 * ("Needle" in text_of(state)) + 0.02 * chance.random()

    for _ in range(20):
        sentences = ["Some hay."] * 2000
        sentences[chance.randrange(2000)] = "Needle here."
        text = " ".join(sentences)
        assert content_at(text, search(text, value)[0][0]) == "Needle here."
        messages = [{"role": "user", "content": "Some hay. More hay."} for _ in range(100)]
        messages[at := chance.randrange(100)]["content"] = "Some hay. Needle here."
        state = {"subject": "Hay", "messages": messages}
        assert search(state, value)[0][0] == Place(("messages", at, "content"), 10, 22)


@pytest.mark.parametrize(
    ("sentence", "cue", "found"),
    [
        ("I want a refund for my order.", "refund", "refund"),
        ("Hello there, I paid $1,000 twice; please look into it.", "$1,000", "$1,000"),
        ("It came on time, but refund refund, thanks", "refund", "but refund refund,"),
        ("荷物が届いたが、返金してほしい。", "返", "返"),
        ("hay " * 300 + "needle" + " hay" * 300, "needle", "needle"),
    ],
)
def test_a_lone_sentence_is_divided_into_clauses_and_words(sentence, cue, found):
    for state in (sentence, {"message": sentence}, [{"role": "user", "content": sentence}]):
        ((part, effect),) = search(state, lambda state: float(cue in text_of(state)))
        assert (content_at(state, part), effect) == (found, 1)


@pytest.mark.parametrize("seed", range(3))
def test_a_lone_sentence_costs_no_more_removals_than_were_counted(seed):
    chance = random.Random(seed)
    for _ in range(100):
        sentence = " ".join(chance.choices([*WORDS, "so,", "—"], k=chance.randint(1, 40)))
        assert search(sentence, lambda _: chance.random())
    assert most_removals("I want a refund.") == 4


def test_a_part_that_says_it_twice_stays_whole():
    state = {"a": "Hay.", "b": "Needle. Needle."}
    ((part, effect),) = search(state, lambda state: float("Needle" in text_of(state)))
    assert (value_at(state, part.path), part.is_whole, effect) == ("Needle. Needle.", True, 1)


def test_an_ending_is_found_wherever_a_search_stops():
    for length in range(65_530, 65_538):
        text = "x" * length + '." Next.'
        assert [content_at(text, part)[-5:] for part in divide(text, Place(), 12)] == ['xxx."', "Next."]


def test_the_deepest_state_that_a_server_takes_can_be_cut():
    state = "Some hay. " * 2000
    for _ in range(189):
        state = {"a": state}
    assert len(windows_of(state, 1000)) > 5 and len(first_parts(state).parts) == 12
