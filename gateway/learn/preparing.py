"""From labelled rows to the datasets of a fit, with what the user's flags and the earlier profile say of them."""

from contextlib import suppress
from pathlib import Path

from gateway.core.errors import ConfigurationError
from gateway.core.question_key import question_key
from gateway.jobs.evaluation.examples import Labelled
from gateway.jobs.evaluation.versions import for_fit
from gateway.learn.dataset import Dataset, find_datasets
from gateway.learn.option_bounds import risks_named
from gateway.learn.options import FitOptions
from gateway.policy.profile import ProfileQuestion
from gateway.policy.profile_file import read_profile


def prepare_datasets(labelled: Labelled, options: FitOptions, out: Path) -> tuple[list[Dataset], list[str]]:
    """Also says why each other question is left out. It adds to the rows' notes."""
    earlier = _questions_in(out)
    for_fit(labelled, {entry.id: entry.renamed for entry in earlier}, options.rename)
    ids = {question_key(entry.question): entry.id for entry in earlier}
    datasets, left_out = find_datasets(labelled, options.window_tokens, ids, options.fields)
    risks = risks_named({one.id: one.question for one in datasets}, options, labelled.first_level)
    for dataset in datasets:
        dataset.option_risks = risks[dataset.id]
    return datasets, left_out


def former_names(options: FitOptions, out: Path) -> list[str]:
    """Those that a label may have, though its question no longer does."""
    # With and without what may be a question's id.
    asked = [name for given in options.rename for name in (given, given.partition(":")[2]) if name]
    return [*asked, *(name for entry in _questions_in(out) for name in entry.renamed)]


def _questions_in(path: Path) -> list[ProfileQuestion]:
    """Those of the profile that is about to be replaced, if there is one."""
    with suppress(ConfigurationError):
        return read_profile(path).questions if path.is_file() else []
    return []
