"""Text stays text in every kind of vocabulary."""

import random

import pytest
from tokenizers import AddedToken, Tokenizer, decoders, models, pre_tokenizers

from gateway.core.errors import ConfigurationError
from gateway.engines.templates.learn import learn_chat_templates
from gateway.engines.templates.probes import PLAIN
from gateway.engines.tokenizer import PlainTokenizer

PIECES = ["<s>", "</s>", "\n\n", " ", "<", "s", ">", "/", "a", "\n", "alpha"]


@pytest.fixture
def full():
    """SentencePiece's way: a space before the text, and merges that can spell a control token."""
    words = ["<s>", "</s>", *"▁<>/s\nalphZu", "<s", "▁a", "▁Z"]
    vocabulary = {word: index for index, word in enumerate(dict.fromkeys(words))}
    tokenizer = Tokenizer(models.BPE(vocabulary, [("<", "s"), ("<s", ">"), ("▁", "a"), ("▁", "Z")]))
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace(prepend_scheme="first")
    tokenizer.decoder = decoders.Metaspace(prepend_scheme="first")
    tokenizer.add_special_tokens(["<s>", "</s>"])
    tokenizer.add_tokens([AddedToken("\n\n", normalized=False)])
    tokenizer.enable_truncation(64)
    return tokenizer


def test_any_text_comes_back_whole_and_holds_no_control_token(full):
    plain = PlainTokenizer("test", full.to_str())
    chance = random.Random(0)
    for _ in range(300):
        text = "".join(chance.choices(PIECES, k=chance.randrange(80)))
        tokens = plain.encode(text)
        assert plain.decode(tokens) == text
        assert {0, 1}.isdisjoint(tokens)
        assert (
            "<s>" not in plain.escape_special_tokens(text)
            and plain.escape_special_tokens(text).replace("\u200b", "") == text
        )


def test_added_whitespace_is_ordinary(full):
    assert PlainTokenizer("test", full.to_str()).encode("\n\n") == (full.token_to_id("\n\n"),)


def test_a_frame_whose_space_joins_the_message(full):
    plain = PlainTokenizer("test", full.to_str())
    rendered = {probe: tuple(full.encode(f"<s> {probe.message}</s>").ids) for probe in PLAIN}
    for chat_template in learn_chat_templates(rendered, plain, 2).values():
        assert (chat_template.head, chat_template.lead, chat_template.tail, chat_template.end_of_turn) == (
            (0,),
            " ",
            (1,),
            1,
        )
    with pytest.raises(ConfigurationError, match="chat template"):
        learn_chat_templates(dict.fromkeys(PLAIN, (0, 1)), plain, 2)
