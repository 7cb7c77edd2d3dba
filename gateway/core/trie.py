"""Options' names as paths of tokens. Only where paths part does the model need to be asked."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from gateway.core.decision import Option
from gateway.core.model_info import Tokenizer
from gateway.core.prompts import PromptTemplates
from gateway.core.reads import Tokens

# Past this a name is a description, which a model paraphrases instead of repeating.
MAX_NAME_CHARACTERS = 80


@dataclass(frozen=True, eq=False, slots=True)
class Fork:
    path: Tokens
    tokens: Tokens
    # Where each token leads: to an option, or to the next fork.
    children: tuple["int | Fork", ...]
    options: tuple[int, ...]


@dataclass(frozen=True, slots=True)
class Trie:
    # The root comes first.
    forks: tuple[Fork, ...]
    # The longest path to a fork.
    depth: int


def build_trie(
    options: Sequence[Option], tokenizer: Tokenizer, templates: PromptTemplates, variants: bool
) -> Trie | None:
    """None where names can't tell the options apart."""
    if any(
        option.structured or not option.name.strip() or len(option.name) > MAX_NAME_CHARACTERS
        for option in options
    ):
        return None
    spellings = [templates.spellings(option.name) for option in options]
    closer = templates.name_closers[0]
    listed = {tokenizer.encode(own[0] + closer): index for index, own in enumerate(spellings)}
    if len(listed) < len(options) or _ambiguous(listed):
        return None
    paths = listed
    if variants:
        widened = _variant_paths(spellings, tokenizer, templates) | listed
        paths = listed if _ambiguous(widened) else widened
    forks: list[Fork] = []
    _grow(sorted(paths.items()), 0, forks)
    return Trie(tuple(reversed(forks)), max(len(fork.path) for fork in forks))


def _variant_paths(
    spellings: Sequence[Sequence[str]], tokenizer: Tokenizer, templates: PromptTemplates
) -> dict[Tokens, int]:
    ordered = sorted({text for own in spellings for text in own})
    # How a name is closed matters only where another name runs on from it.
    run_on = {text for text, following in pairwise(ordered) if following.startswith(text)}
    claims: dict[str, set[int]] = defaultdict(set)
    for index, own in enumerate(spellings):
        for text in own:
            claims[text].add(index)
    return {
        tokenizer.encode(text + closer): index
        for index, own in enumerate(spellings)
        for text in own
        if text == own[0] or len(claims[text]) == 1
        for closer in (templates.name_closers if text in run_on else templates.name_closers[:1])
    }


def _ambiguous(paths: dict[Tokens, int]) -> bool:
    """Whether one option's path runs through the end of another's."""
    return any(
        paths.get(path[:length], option) != option
        for path, option in paths.items()
        for length in range(len(path))
    )


def _grow(paths: Sequence[tuple[Tokens, int]], depth: int, forks: list[Fork]) -> int | Fork:
    options = sorted({option for _, option in paths})
    if len(options) == 1:
        return options[0]
    while paths[0][0][depth] == paths[-1][0][depth]:
        depth += 1
    branches: dict[int, list[tuple[Tokens, int]]] = defaultdict(list)
    for entry in paths:
        branches[entry[0][depth]].append(entry)
    children = tuple([_grow(branch, depth + 1, forks) for branch in branches.values()])
    forks.append(Fork(paths[0][0][:depth], tuple(branches), children, tuple(options)))
    return forks[-1]
