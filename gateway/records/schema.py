"""The tables, at the newest version. Callers' text is stored only inside JSON, as PostgreSQL's text can't hold NUL."""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    MetaData,
    Table,
    Text,
    UniqueConstraint,
)

metadata = MetaData()

# Ids must sort by their bytes, whatever the database's language.
_Id = Text().with_variant(Text(collation="C"), "postgresql")


def _decision_id() -> Column[str]:
    return Column("decision_id", _Id, ForeignKey("decisions.id", ondelete="CASCADE"), primary_key=True)


schema_version = Table("schema_version", metadata, Column("version", Integer, nullable=False))

question_sets = Table(
    "question_sets",
    metadata,
    Column("digest", _Id, primary_key=True),
    Column("questions", Text, nullable=False),
)

decisions = Table(
    "decisions",
    metadata,
    Column("id", _Id, primary_key=True),
    Column("owner", Text, nullable=False),
    Column("model", Text, nullable=False),
    Column("question_set", _Id, ForeignKey("question_sets.digest"), nullable=False, index=True),
    Column("content", Text, nullable=False),
)

labels = Table(
    "labels",
    metadata,
    _decision_id(),
    # Of the question in its set.
    Column("position", Integer, primary_key=True),
    Column("source", Text, primary_key=True),
    Column("option", Integer, nullable=False),
    # The name of the key or of the teacher, and the review session if there was one.
    Column("labeller", Text, nullable=False),
    Column("session", Text),
    Column("time", Double, nullable=False),
    # These two are JSON. The positions of its tags, in place of `option`.
    Column("tags", Text),
    # Names that the question lacked. Their positions follow those of its own options.
    Column("new_options", Text),
)
_is_new = labels.c.new_options.is_not(None)
new_options_index = Index(
    "ix_labels_new_options", labels.c.time, sqlite_where=_is_new, postgresql_where=_is_new
)

review_queue = Table(
    "review_queue",
    metadata,
    _decision_id(),
    Column("owner", Text, nullable=False),
    Column("drawn", Boolean, nullable=False),
    Column("priority", Integer, nullable=False),
    Column("since", Double, nullable=False),
    Column("session", Text),
    Column("leased_until", Double, nullable=False),
    Index("ix_review_queue_order", "priority", "since"),
)
_leased = review_queue.c.session.is_not(None)
Index("ix_review_queue_session", review_queue.c.session, sqlite_where=_leased, postgresql_where=_leased)

# These outlive their decisions, so that neither retention nor erasure changes what the sequential test has seen.
audits = Table(
    "audits",
    metadata,
    Column("sequence", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
    # For a bound on one option, a slash and that bound's number follow.
    Column("guarantee", _Id, nullable=False),
    Column("decision_id", _Id, nullable=False),
    Column("owner", Text, nullable=False),
    Column("wrong", Boolean, nullable=False),
    UniqueConstraint("guarantee", "decision_id", name="uq_audits_decision"),
    Index("ix_audits_order", "guarantee", "sequence"),
)

alarms = Table(
    "alarms",
    metadata,
    Column("guarantee", _Id, primary_key=True),
    Column("time", Double, nullable=False),
    Column("reason", Text, nullable=False),
    # The run of audits that raised it: when its first decision was made, and its counts. Older alarms don't say.
    Column("since", Double),
    Column("audits", Integer),
    Column("errors", Integer),
    # Which bound broke, such as the recall of an option.
    Column("bound", Text),
)

teacher_queue = Table(
    "teacher_queue",
    metadata,
    _decision_id(),
    Column("position", Integer, primary_key=True),
    Column("guarantee", _Id, nullable=False),
    # If not, only the process that answered can ask the teacher.
    Column("has_state", Boolean, nullable=False),
    # When a lease runs out, or a failed attempt is to be repeated.
    Column("due", Double, nullable=False),
    Column("failures", Integer, nullable=False),
)

# One row, in days. Null is no limit.
retention = Table("retention", metadata, Column("records_days", Double), Column("labels_days", Double))

# Each question of a profile that has been served.
fits = Table(
    "fits",
    metadata,
    # Its name in the config file.
    Column("model", Text, primary_key=True),
    Column("question", _Id, primary_key=True),
    # Empty for none.
    Column("guarantee", _Id, primary_key=True),
    # These two are JSON.
    Column("name", Text, nullable=False),
    Column("provenance", Text, nullable=False),
    # When it was last loaded.
    Column("time", Double, nullable=False),
    # As JSON: former names of its options, each with its name now.
    Column("renamed", Text),
)

# One row, where `label` keeps its labels here. All but `dealt` are JSON.
labelling = Table(
    "labelling",
    metadata,
    Column("project", Text, nullable=False),
    # How many of the reserved rows have been put into the queue.
    Column("dealt", Integer, nullable=False),
    # A digest of each fit that has been tested on them.
    Column("tests", Text, nullable=False),
    # The estimates that the page plots.
    Column("points", Text, nullable=False),
    # What `fit --records` takes unless it is told otherwise.
    Column("fit_flags", Text, nullable=False),
)

answer_counts = Table(
    "answer_counts",
    metadata,
    # Since 1970.
    Column("hour", Integer, primary_key=True),
    Column("owner", Text, primary_key=True),
    # Its name in the config file.
    Column("model", Text, primary_key=True),
    Column("question", _Id, primary_key=True),
    # Empty for none.
    Column("guarantee", _Id, primary_key=True),
    # In canonical order. It is -1 for answers that have no record, and -2 for whole sets of tags.
    Column("option", Integer, primary_key=True),
    # One that holds the question's wording.
    Column("question_set", _Id, nullable=False),
    Column("answers", BigInteger, nullable=False),
    Column("automated", BigInteger, nullable=False),
)
