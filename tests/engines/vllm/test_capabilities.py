"""What `open` finds, and what it refuses."""

import json
import shutil

import pytest

from gateway import AsyncGateway
from gateway.core.errors import BackendUnavailableError, ConfigurationError
from gateway.engines.vllm.discovery import speculation_keeps_ids
from tests.support.standin import MASK, StandIn, tokenizer_folder
from tests.support.standin.connect import connected, opened


async def probe(mode="ar", settings=None, **options):
    async with connected(mode, settings, **options) as (_, _, model):
        return model


async def refusal(mode="ar", settings=None, **options):
    with pytest.raises(ConfigurationError) as caught:
        await probe(mode, settings, **options)
    return caught.value.message


@pytest.mark.parametrize(
    ("mode", "backend", "suffix", "thinks"),
    [
        ("ar", "ar", (), True),
        ("old", "ar", (), True),
        ("speculative", "ar", (), True),
        ("nemotron", "nemotron", (), False),
        ("nemotron-ar", "nemotron-ar", (MASK,), False),
        ("gemma", "gemma", (), True),
    ],
)
@pytest.mark.parametrize("options", [{}, {"metrics": False, "version": ""}], ids=["whole", "bare"])
async def test_the_mode_is_found_by_behaviour(mode, backend, suffix, thinks, options):
    model = await probe(mode, context=777, **options)
    assert (model.backend, model.suffix, model.thinks, model.context_limit) == (backend, suffix, thinks, 777)


async def test_stock_nemotron_is_refused_with_both_ways_out():
    message = await refusal("nemotron-stock")
    assert "ar_mode" in message
    assert "b90977397b80" in message


async def test_linear_speculation_is_refused():
    assert "linear speculation" in await refusal("nemotron-linear-spec")


@pytest.mark.parametrize(
    ("mode", "chosen"),
    [
        ("ar", "nemotron"),
        ("ar", "gemma"),
        ("nemotron", "ar"),
        ("nemotron", "nemotron-ar"),
        ("gemma", "nemotron"),
    ],
)
async def test_a_chosen_backend_must_match_the_server(mode, chosen):
    assert f"--backend is {chosen}" in await refusal(mode, {"backend": chosen})


async def test_the_operator_decides_what_behaviour_cannot_tell():
    assert (await probe("nemotron-ar", {"backend": "ar"})).suffix == ()
    assert (await probe("ar", {"backend": "nemotron-ar", "mask_token_id": 99})).suffix == (99,)


async def test_nemotron_in_ar_mode_is_known_by_its_config_under_any_name(tmp_path):
    shutil.copy(tokenizer_folder() / "tokenizer.json", tmp_path)
    assert (await probe("nemotron-ar", model="m", tokenizer=str(tmp_path))).backend == "ar"
    (tmp_path / "config.json").write_text(json.dumps({"model_type": "nemotron_labs_diffusion"}))
    assert (await probe("nemotron-ar", model="m", tokenizer=str(tmp_path))).backend == "nemotron-ar"


async def test_other_nemotrons_get_no_mask():
    assert (await probe(model="nvidia/Nemotron-3-Nano")).backend == "ar"


@pytest.mark.parametrize(("mode", "mask"), [("nemotron", 99), ("nemotron-ar", 10**6)])
async def test_a_wrong_mask_is_refused(mode, mask):
    assert "--mask-token-id" in await refusal(mode, {"mask_token_id": mask})


async def test_the_frame_is_the_templates():
    model = await probe("nemotron")
    decode = model.tokenizer.decode
    assert decode(model.chat_template.head) == "<|im_start|>system\n<|im_end|>\n<|im_start|>user\n"
    assert decode(model.chat_template.tail) == "<|im_end|>\n<|im_start|>assistant\n<think></think>"


async def test_nemotrons_canvas_is_the_served_one_and_an_idle_flag_is_reported():
    model = await probe("nemotron", {"canvas": 8}, canvas=24)
    assert (model.canvas.width, model.canvas.mask, model.canvas.width_step) == (24, MASK, None)
    assert "no effect" in dict(model.findings)["--canvas"]


@pytest.mark.parametrize(("limit", "width"), [(None, 64), (24, 24), (999, 64)])
async def test_gemmas_canvas_can_be_narrowed(limit, width):
    rules = (await probe("gemma", {"canvas": limit, "canvas_step": 8})).canvas
    assert (rules.width, rules.mask, rules.width_step) == (width, None, 8)


@pytest.mark.parametrize("in_template", [False, True])
async def test_gemmas_prompt_ends_in_one_empty_thought(in_template):
    model = await probe("gemma", thought_block=in_template)
    block, chat_template = "<|channel>thought\n<channel|>", model.chat_template
    assert model.tokenizer.decode(chat_template.tail) == f"<turn|>\n<|turn>model\n{block}"
    assert chat_template.thinking.tail + chat_template.thinking.closing == chat_template.tail
    assert model.tokenizer.decode(model.canvas.chat_prefix) == ("" if in_template else block)


@pytest.mark.parametrize("kind", ["other", "gemma"])
async def test_another_tokenizer_is_refused_naming_both(kind):
    ours = str(tokenizer_folder("other"))
    theirs = str(tokenizer_folder("chatml" if kind == "other" else kind))
    message = await refusal("ar" if kind == "other" else kind, {"tokenizer": ours})
    assert ours in message
    assert theirs in message


async def test_a_root_that_is_not_here_asks_for_a_tokenizer(tmp_path):
    root = str(tmp_path / "in-another-container")
    assert "--tokenizer" in await refusal(root=root)
    assert (await probe("ar", {"tokenizer": str(tokenizer_folder())}, root=root)).source == root


async def test_the_tokenizer_is_loaded_again_only_if_it_changed(tmp_path):
    shutil.copy(tokenizer_folder() / "tokenizer.json", tmp_path)
    async with connected(tokenizer=str(tmp_path)) as (backend, engine, first):
        assert (await engine.open()).tokenizer is first.tokenizer
        shutil.copy(tokenizer_folder("other") / "tokenizer.json", tmp_path)
        backend.configure()
        assert (await engine.open()).tokenizer.digest != first.tokenizer.digest


async def test_a_model_that_is_not_served_is_refused():
    assert "serves served, and not wanted" in await refusal("ar", {"model": "wanted"}, model="served")


async def test_the_backends_key():
    assert (await probe("ar", {"upstream_api_key": "right"}, key="right")).name == "standin"
    for key in (None, "hunter2"):
        message = await refusal("ar", {"upstream_api_key": key}, key="right")
        assert "SYSTEMONE_UPSTREAM_API_KEY" in message
        assert "hunter2" not in message


@pytest.mark.parametrize("fault", ["down", "loading", "dead", "garbage", "drop", "nan", "few_rows"])
async def test_a_backend_that_is_not_well_is_unavailable_until_it_is(fault):
    async with connected() as (backend, engine, _):
        if fault == "down":
            backend.stop()
        else:
            backend.fault = fault
        with pytest.raises(BackendUnavailableError):
            await engine.open()
        backend.stop()
        backend.fault = None
        backend.start()
        assert (await engine.open()).backend == "ar"


async def test_the_upstream_may_end_in_v1_but_must_be_vllm():
    with StandIn() as backend:
        async with opened(f"{backend.url}/v1/") as (_, model):
            assert model.name == "standin"
        with pytest.raises(ConfigurationError, match="does not lead to vLLM"):
            async with opened(f"{backend.url}/elsewhere"):
                pass


@pytest.mark.parametrize(
    "settings",
    [
        {"upstream": "http://user:password@127.0.0.1"},
        {"upstream": "ftp://127.0.0.1"},
        {"upstream": "http://127.0.0.1:port"},
        {"upstream": "http://127.0.0.1", "session_header": "a b"},
        {"upstream": "http://127.0.0.1", "upstream_api_key": "a\nb"},
    ],
)
def test_settings_that_cannot_be_sent_are_refused(settings):
    with pytest.raises(ConfigurationError):
        AsyncGateway(**settings)


async def test_proxies_in_the_environment_are_not_used(monkeypatch):
    with StandIn() as proxy:
        for name in ("http_proxy", "HTTP_PROXY", "ALL_PROXY"):
            monkeypatch.setenv(name, proxy.url)
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        await probe()
        assert proxy.calls == []


@pytest.mark.parametrize(
    ("version", "keeps"),
    [
        ("0.33.0", False),
        ("0.34.0", True),
        ("0.34.0rc1", False),
        ("0.34.0.dev3+g1", False),
        ("0.35.0+cpu", True),
        ("1.0.0", True),
        ("0.1.dev2+gb909", False),
        (None, False),
    ],
)
def test_which_releases_keep_ids_under_speculation(version, keeps):
    assert speculation_keeps_ids(version) is keeps


@pytest.mark.parametrize(
    ("version", "scores", "uses_ids"),
    [("0.32.0", "auto", False), ("", "auto", False), ("0.34.0", "auto", True), ("0.32.0", "ids", True)],
)
async def test_a_speculative_server_that_passes_the_probe_is_not_trusted(version, scores, uses_ids):
    with StandIn("speculative", ids_work=True, version=version) as backend:
        async with opened(backend.url, scores=scores):
            assert any("logprob_token_ids" in call.body for call in backend.reads) is uses_ids


@pytest.mark.parametrize(("mode", "scores"), [("old", "ids"), ("gemma", "top-k"), ("nemotron", "top-k")])
async def test_a_forced_way_to_score_must_work(mode, scores):
    assert "--scores" in await refusal(mode, {"scores": scores})


async def test_top_k_is_refused_where_forcing_a_token_changes_its_score():
    assert "--logprobs-mode" in await refusal("speculative", processed=True)


@pytest.mark.parametrize(
    ("mode", "settings", "media"),
    [
        ("ar", {}, set()),
        ("ar", {"media": ("image", "audio")}, {"image", "audio"}),
        ("ar", {"compat": "vllm-example"}, set()),
        ("gemma", {}, set()),
        ("gemma", {"compat": "vllm-example"}, {"image"}),
    ],
)
async def test_media_are_what_the_operator_names(mode, settings, media):
    assert (await probe(mode, settings)).media == media


@pytest.mark.parametrize(
    ("mode", "kind"), [("gemma", "audio"), ("nemotron", "image"), ("nemotron-ar", "image")]
)
async def test_media_that_a_backend_cannot_take_are_refused(mode, kind):
    assert f"does not take {kind}" in await refusal(mode, {"media": (kind,)})
