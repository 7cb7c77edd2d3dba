"""Settings from a file, flags, arguments and the environment."""

import pytest
from pydantic import ValidationError

from gateway import ConfigurationError, Gateway
from gateway.config.settings import Settings
from gateway.config.sources import ConfigSource

FILE = """# Two models.
default_model: strong
port: 9000
timeout: 30
models:
  fast: {upstream: "http://127.0.0.1:8000", profile: [fast.json], max-reads: 5}
  strong:
    upstream: 127.0.0.1:8001/v1
    joint: yes
    timeout: 60
"""


@pytest.fixture
def load(tmp_path):
    def write_and_load(text, given=None, **saved):
        (tmp_path / "gateway.yaml").write_text(text, **saved)
        return ConfigSource(given or {}, str(tmp_path / "gateway.yaml"), from_flags=True).load()

    return write_and_load


@pytest.mark.parametrize(
    "wrong", [{"workers": -3}, {"backend": "nope"}, {"timeout": float("nan")}, {"wrokers": 1}]
)
def test_settings_refuse_what_no_flag_would_take(wrong):
    with pytest.raises(ValidationError):
        Settings(**wrong)
    with pytest.raises(ConfigurationError, match=f"^{next(iter(wrong))} "):
        Gateway(**wrong)


def test_each_model_has_its_own_settings_on_top_of_the_servers(load, tmp_path):
    config = load(FILE)
    fast, strong = config.models.values()
    assert (config.default_model, config.server.port) == ("strong", 9000)
    assert (fast.profile, fast.max_reads, fast.timeout, fast.joint) == (
        (str(tmp_path / "fast.json"),),
        5,
        30,
        False,
    )
    assert (strong.upstream, strong.max_reads, strong.timeout, strong.joint) == (
        "http://127.0.0.1:8001",
        4096,
        60,
        True,
    )


def test_a_flag_beats_a_variable_which_beats_the_file(load, monkeypatch):
    monkeypatch.setenv("SYSTEMONE_PORT", "9001")
    assert load(FILE).server.port == 9001
    config = load(FILE, {"port": "9002", "model": "fast"})
    assert (config.server.port, config.default_model, config.models["fast"].model) == (9002, "fast", None)


def test_a_file_without_models_describes_one(load):
    config = load("upstream: 127.0.0.1:9\nport: 1\n", {"joint": True})
    assert list(config.models.values()) == [Settings(upstream="http://127.0.0.1:9", port=1, joint=True)]


@pytest.mark.parametrize("saved", [{"encoding": "utf-8-sig"}, {"encoding": "utf-16", "newline": "\r\n"}])
def test_a_file_as_editors_save_it(load, saved):
    assert load(FILE, **saved) == load(FILE)


def test_a_backends_key_goes_only_where_the_file_sends_it(load, monkeypatch):
    monkeypatch.setenv("SYSTEMONE_UPSTREAM_API_KEY", "secret")
    config = load(FILE + "    upstream_api_key: ${SYSTEMONE_UPSTREAM_API_KEY}\n")
    assert [model.upstream_api_key for model in config.models.values()] == [None, "secret"]
    assert "secret" not in repr(config)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("port: 9000", "port: many", "line 3: port must be a whole number"),
        ("port: 9000", "prot: 9000", "line 3: prot is no setting. Did you mean port?"),
        ("port: 9000", "profile: a.json", "line 3: profile describes one model"),
        ("models:", "modles:", "line 5: modles is no setting. Did you mean models?"),
        (
            "default_model: strong",
            "default_model: weak",
            "line 2: default_model must name one of .*fast, strong",
        ),
        ("joint: yes", "backend: nope", "line 9: models.strong.backend must be one of: auto, nemotron"),
        ("joint: yes", "upstram: x", "line 9: models.strong.upstram is no setting. Did you mean upstream?"),
        ("joint: yes", "port: 1", "line 9: models.strong.port is the whole server's"),
        ("joint: yes", "timeout: 1", "line 10: the key 'timeout' appears twice"),
        ("joint: yes", "media: {a: b}", "line 9: models.strong.media must be a value or a list"),
        ("joint: yes", "upstream_api_key: ${NOT_SET}", "line 9: .* NOT_SET, which is not set"),
        ("127.0.0.1:8001/v1", "", "line 8: models.strong.upstream has no value"),
        ("127.0.0.1:8001/v1", "ftp://127.0.0.1", "line 8: models.strong.upstream must be a URL"),
        ("max-reads: 5", "max-reads: 0", "line 6: models.fast.max-reads must be at least 1"),
        ("max-reads: 5", "max-reads: 5, max_reads: 6", "line 6: models.fast.max_reads is given twice"),
        ("  fast:", "  jev-fast:", "line 6: models.jev-fast needs another name"),
        ("    joint", "\tjoint", "line 9: .* tab"),
        (FILE, "models: []", "line 1: models must map"),
        (FILE, "models:\n  fast: yes", "line 2: models.fast must be a map"),
        (FILE, "", "holds no settings"),
    ],
    ids=range(20),
)
def test_a_mistake_is_named_by_its_line_and_key(load, old, new, message):
    with pytest.raises(ConfigurationError, match=f"gateway.yaml.*{message}"):
        load(FILE.replace(old, new))


def test_one_models_flag_is_not_applied_to_several(load, monkeypatch):
    with pytest.raises(ConfigurationError, match="--joint describes one model"):
        load(FILE, {"joint": True})
    monkeypatch.setenv("SYSTEMONE_UPSTREAM", "127.0.0.1:9")
    with pytest.raises(ConfigurationError, match="SYSTEMONE_UPSTREAM describes one model"):
        load(FILE)
