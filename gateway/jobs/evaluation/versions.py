"""Brings the versions of a question together, when its options have been added to, renamed or merged.

No file or record is rewritten. Labels are moved by their names, each time that they are read.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from gateway.core.decision import MAX_OPTIONS, NAMED_KINDS, Option, Question, options_in
from gateway.core.errors import ConfigurationError, shorten
from gateway.core.layers.orders import reindexed
from gateway.core.question_key import question_key
from gateway.data import FileError
from gateway.data.row import listed, matching_names
from gateway.dialects.shared.questions import parse_question
from gateway.dialects.shared.requests import Json
from gateway.jobs.evaluation.examples import NO_LABEL, Example, Label, Labelled
from gateway.jobs.evaluation.labels import current_name, without_id

# Former names of options, each with its name now.
Renames = Mapping[str, str]


@dataclass
class _Family:
    """The labels that are taken to answer one question."""

    id: str
    # Each is a row, and its name for the question.
    members: list[tuple[Example, str]] = field(default_factory=list)
    is_profiles: bool = False
    # Those that were applied.
    renamed: Renames = field(default_factory=dict)

    @property
    def labels(self) -> list[Label]:
        return [example.labels[name] for example, name in self.members]


class _Served(NamedTuple):
    """What a model's profiles have, by id."""

    questions: Mapping[str, Question]
    renamed: Mapping[str, Renames]

    @classmethod
    def of(cls, listing: Json | None) -> "_Served":
        wires, renamed = ((listing or {}).get(name) or {} for name in ("questions", "renamed"))
        return cls({name: parse_question(name, wire) for name, wire in wires.items() if wire}, renamed)


def names_in(listings: Iterable[Json | None]) -> list[str]:
    """Every name that the profiles' options have, or have had."""
    names: list[str] = []
    for questions, renamed in map(_Served.of, listings):
        for name, question in questions.items():
            names += [*(option.name for option in question.options), *renamed.get(name, ())] * (
                question.kind in NAMED_KINDS
            )
    return names


def for_fit(labelled: Labelled, remembered: Mapping[str, Renames], asked: Renames) -> None:
    """Gives each question its newest options, and any other that a label has. It changes the rows and their notes.

    `remembered` are the renames of the profile that is to be replaced, by id, and `asked` those of --rename.
    """
    unused, families = dict.fromkeys(asked), _families(labelled, {}, by_wording=True)
    for family in families:
        known = {name for label in family.labels for name in label.names} if asked else set()
        earlier = _chained(labelled.renamed.get(family.id, {}), remembered.get(family.id, {}))
        known.update(earlier, earlier.values())
        own = {}
        for given, new in asked.items():
            if found := matching_names(given, known) or matching_names(without_id(given, family.id), known):
                own.update(dict.fromkeys(found, new))
                unused.pop(given, None)
        _check_reuse(own, earlier)
        _restate(labelled, family, _newest(labelled, family), _chained(earlier, own))
    labelled.renamed = {family.id: family.renamed for family in families if family.renamed}
    if unused:
        known = {name for family in families for label in family.labels for name in label.names}
        raise ConfigurationError(
            f"--rename names {listed(unused)}, which no Choice or question of tags has. "
            f"Their options are: {listed(sorted(known)) or 'none'}."
        )


def for_evaluation(labelled: Labelled, listings: Sequence[Json | None]) -> None:
    """Gives each question every option that an answer or a label may have.

    `listings` are those of the profiles of each model that will answer, the main one first.
    """
    profiles = list(map(_Served.of, listings))
    ids = {question_key(question): name for own, _ in reversed(profiles) for name, question in own.items()}
    for family in (families := _families(labelled, ids, by_wording=False)):
        versions = list(dict.fromkeys(label.question for label in family.labels))
        renamed = _chained(
            labelled.renamed.get(family.id, {}), *(own.get(family.id, {}) for _, own in reversed(profiles))
        )
        served = [
            question
            for own, _ in profiles
            if family.is_profiles
            and (question := own.get(family.id))
            and _are_related(question, versions[0], renamed)
        ]
        _restate(labelled, family, [*served, *versions], renamed if family.is_profiles else {})
        for example, name in family.members:
            example.labels[name] = replace(example.labels[name], profile_id=family.id if served else None)
    labelled.renamed = {family.id: family.renamed for family in families if family.renamed}


def _families(labelled: Labelled, profile_ids: Mapping[str, str], by_wording: bool) -> list[_Family]:
    """Only a profile's question has versions. Callers' own may well share an id, with other options each time."""
    families: dict[Hashable, _Family] = {}
    keys_in_file = defaultdict(set)
    for example in labelled.examples:
        for name, label in example.labels.items():
            if label.question.kind not in NAMED_KINDS:
                continue
            place: Hashable = label.key
            if (own := profile_ids.get(label.key, label.profile_id)) is not None:
                place = own, label.question.kind, label.question.instructions if by_wording else None
            elif not example.record:
                keys_in_file[name].add(label.key)
            families.setdefault(place, _Family(own or name, [], own is not None)).members.append(
                (example, name)
            )
    for name, (key, *others) in keys_in_file.items():
        if others or key not in families:
            continue
        question = families[key].labels[0].question
        recorded = families.get((name, question.kind, question.instructions if by_wording else None))
        if recorded and _are_related(question, recorded.labels[-1].question, labelled.renamed.get(name, {})):
            recorded.members += families.pop(key).members
    return list(families.values())


def _are_related(one: Question, other: Question, renamed: Renames) -> bool:
    names = [renamed.get(option.name, option.name) for option in other.options]
    shared = (matching_names(renamed.get(option.name, option.name), names) for option in one.options)
    return one.kind == other.kind and any(shared)


def _newest(labelled: Labelled, family: _Family) -> list[Question]:
    """The one that the user wrote. Or else the one that was last served, and the one that the file's labels make."""
    in_file = [example.labels[name] for example, name in family.members if not example.record][:1]
    if in_file and in_file[0].key not in labelled.inferred_questions:
        return [in_file[0].question]
    example, name = max(family.members, key=lambda member: member[0].record or "")
    return [label.question for label in (example.labels[name], *in_file)]


def _restate(labelled: Labelled, family: _Family, versions: Sequence[Question], renamed: Renames) -> None:
    """The first version's options come first, with its spellings."""
    labels = family.labels
    counts = Counter(label.names[at] for label in labels for at in _options_of(label))
    options: dict[str, Option] = {}
    moved: dict[str, str] = {}
    described = {
        option.name: option
        for question in dict.fromkeys(one.question for one in labels)
        for option in question.options
    }
    used = ([described.get(name, Option(name))] for name, _ in counts.most_common())
    for version in (*(one.options for one in versions), *used):
        # Within one version, names that differ only in case are different options.
        earlier = list(options)
        # One that keeps its name describes it, before those that are merged into it.
        for option in sorted(version, key=lambda one: one.name in renamed):
            name = current_name(option.name, renamed)
            moved[option.name] = name = next(iter(matching_names(name, earlier)), name)
            options.setdefault(name, option._replace(name=name))
    question = versions[0]._replace(options=tuple(options.values()))
    family.renamed = {old: new for old, new in renamed.items() if matching_names(new, options)}
    if all(label.question == question and not label.new_options for label in labels):
        return
    if len(options) > MAX_OPTIONS:
        reason = f"with its new options, {shorten(family.id)!r} has more than {MAX_OPTIONS}. Merge some with --rename."
        raise FileError(labelled.name, reason)
    key, positions = question_key(question), {name: at for at, name in enumerate(options)}
    if any(label.key in labelled.inferred_questions for label in labels):
        labelled.inferred_questions |= {key}
    for (example, name), label in zip(family.members, labels, strict=True):
        now = {at: positions[moved[label.names[at]]] for at in _options_of(label)}
        picked = NO_LABEL if label.option == NO_LABEL else reindexed(label.option, now.__getitem__)
        example.labels[name] = replace(label, question=question, key=key, option=picked, new_options=())
    first = {moved[option.name] for option in versions[0].options}
    labelled.notes += _notes(family.id, question, counts, moved, first)


def _options_of(label: Label) -> frozenset[int]:
    return options_in(label.option) - {NO_LABEL}


def _notes(
    name: str, question: Question, counts: Counter[str], moved: Renames, first: set[str]
) -> Iterable[str]:
    if changes := [(old, moved[old]) for old in sorted(counts) if not matching_names(old, [moved[old]])]:
        each = (
            f"{shorten(old, 40)!r} counts as {shorten(new, 40)!r} ({counts[old]:,})" for old, new in changes
        )
        yield f"In the labels of {shorten(name)!r}, {', '.join(each)}. To end a rename, fit with --rename OLD=OLD."
    added: Counter[str] = Counter()
    for old, count in counts.items():
        added[moved[old]] += count * (moved[old] not in first)
    if added := +added:
        each = (f"{shorten(new, 40)!r} ({count:,})" for new, count in added.most_common())
        yield (
            f"Labels of {shorten(name)!r} have options that its question lacked: {', '.join(each)}. Rows that were "
            f"labelled before then {'lack' if question.kind == 'tags' else 'may belong to'} them."
        )


def _chained(*renames: Renames) -> dict[str, str]:
    """The oldest first. A name that is given back, or renamed to itself, is no former one."""
    chained: dict[str, str] = {}
    for later in renames:
        chained = {old: later.get(new, new) for old, new in chained.items()} | dict(later)
        chained = {old: new for old, new in chained.items() if old != new and old not in later.values()}
    return chained


def _check_reuse(asked: Renames, earlier: Renames) -> None:
    for old, new in asked.items():
        now = asked.get(new, earlier.get(new, new))
        # To give an option its former name back is no reuse.
        if now != new and (new in asked or asked.get(now) != new):
            raise ConfigurationError(
                f"--rename gives {shorten(old)!r} the name {shorten(new)!r}, which is itself renamed to "
                f"{shorten(now)!r}. Labels with that name could mean either. Choose one that has not been in use."
            )
