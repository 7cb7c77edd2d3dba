"""docker/alerts.yaml, through Prometheus's own promtool."""

import re

import pytest
import yaml

from tests.e2e.deploy.programs import promtool, run
from tests.support import ROOT
from tests.support.serving import served

RULES = ROOT / "docker/alerts.yaml"
QUESTION = '{instance="a",model="m",question="team"}'
# For each alert: series that must raise it, and series that must not. A sample stands for a minute.
CASES = [
    ("GuaranteeBroken", {f"guarantee_broken{QUESTION}": "0 1x20"}, {f"guarantee_broken{QUESTION}": "1 0x20"}),
    (
        "AuditsNotLabelled",
        {f"recent_automated{QUESTION}": "5000x4400", f"recent_audits{QUESTION}": "0x4400"},
        {f"recent_automated{QUESTION}": "5000x4400", f"recent_audits{QUESTION}": "0x2000 9x2400"},
    ),
    ("AnswerMixShifted", {f"mix_shift{QUESTION}": "0.3x70"}, {f"mix_shift{QUESTION}": "0.2x70"}),
    (
        "DecisionsNotRecorded",
        {'records_down{instance="a"}': "1x10"},
        {'records_down{instance="a"}': "0x8 1x2"},
    ),
    (
        "DecisionsNotRecorded",
        {'records_total{instance="a",result="lost"}': "0+3x10"},
        {'records_total{instance="a",result="stored"}': "0+3x10"},
    ),
    (
        "TeacherAuditsDropped",
        {'teacher_audits_total{instance="a",result="dropped"}': "0+1x70"},
        {'teacher_audits_total{instance="a",result="dropped"}': "0 1x70"},
    ),
    ("ReloadFailed", {'reload_failed{instance="a"}': "2x10"}, {'reload_failed{instance="a"}': "0x8 2x2"}),
    ("NoModelReady", {'ready{instance="a"}': "0x10"}, {'ready{instance="a"}': "2x10"}),
]


def case(alert, series, fires):
    minutes = sum(int(count) for count in re.findall(r"x(\d+)", next(iter(series.values()))))
    query = f'count(ALERTS{{alertname="{alert}",alertstate="firing"}})'
    expected = [{"labels": "{}", "value": 1}] if fires else []
    return {
        "name": f"{alert} {'fires' if fires else 'is quiet'}",
        "interval": "1m",
        "input_series": [
            {"series": f"systemone_{name}", "values": values} for name, values in series.items()
        ],
        "promql_expr_test": [{"expr": query, "eval_time": f"{minutes}m", "exp_samples": expected}],
    }


@pytest.mark.live
def test_each_alert_fires_when_it_should_and_only_then(tmp_path):
    assert {alert for alert, *_ in CASES} == set(re.findall(r"alert: (\w+)", RULES.read_text()))
    tests = [case(alert, series, series is bad) for alert, bad, good in CASES for series in (bad, good)]
    (path := tmp_path / "tests.yaml").write_text(yaml.safe_dump({"rule_files": [str(RULES)], "tests": tests}))
    run(promtool(), "check", "rules", RULES)
    run(promtool(), "test", "rules", path)


def test_the_rules_name_only_metrics_that_the_gateway_has(backend, tmp_path):
    with served(upstream=backend.url, records=tmp_path / "records.db") as client:
        known = set(re.findall(r"^# TYPE (\w+)", client.get("/metrics").text, re.MULTILINE))
    assert set(re.findall(r"systemone_\w+", RULES.read_text())) <= known
