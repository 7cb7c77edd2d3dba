"""Reading and changing the profiles that tests fit."""

import json
from pathlib import Path

from gateway.learn import procedure
from gateway.learn.certifier import certify
from gateway.policy.profile import Profile
from gateway.policy.profile_file import read_profile, write_profile
from gateway.policy.report import FitReport


def report_in(path):
    return FitReport.of(read_profile(Path(path)))


def edited_copy(source, path, edit):
    """`edit` changes the document's first question in place. The copy has a right checksum."""
    document = json.loads(Path(source).read_text())
    edit(document["questions"][0])
    write_profile(path, Profile.model_validate_json(json.dumps(document)))
    return str(path)


def watch_certifying(monkeypatch):
    """Gives a list that each test of a bound adds to: its policies, and the states of its sample of traffic."""
    seen = []

    def watched(policies, router, samples, *rest):
        seen.append((policies, [router.cases[row].state for row in samples[0].rows]))
        return certify(policies, router, samples, *rest)

    monkeypatch.setattr(procedure, "certify", watched)
    return seen
