"""A stand-in model whose answers follow words in the prompt, so that a test knows what each one depends on."""

import contextlib
import functools

from tests.support.serving import stack


@contextlib.contextmanager
def cued(cues, **settings):
    """Each cue is a one-token answer, what it adds to its log-odds, and the phrases that must all be there."""
    with stack(**settings) as (backend, gateway):
        text_of = functools.lru_cache(64)(lambda prompt: backend.decode(list(prompt)))

        def scorer(prompt, canvas, position, token):
            word, text = backend.decode([token]).strip().lower(), text_of(prompt)
            found = (
                weight
                for answer, weight, *phrases in cues
                if answer == word and all(phrase in text for phrase in phrases)
            )
            return sum(found) - 6.0

        backend.configure(scorer=scorer)
        yield gateway
