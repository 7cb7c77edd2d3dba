"""Each preset's rendered arguments on a real vLLM on the CPU, behind the rendered gateway."""

import pytest

from tests.e2e.helm.test_pod import KEY
from tests.e2e.live.real_vllm import SMOLLM2, TINY, real_vllm
from tests.support import tiny_models
from tests.support.requests import THREE, decide
from tests.support.serving import client_of

pytestmark = [pytest.mark.live, pytest.mark.slow]


@pytest.mark.parametrize(("preset", "backend"), [("nemotron-ar",) * 2, ("seeded", "nemotron"), ("ar", "ar")])
def test_the_two_pods_answer_together(helm, node, tmp_path_factory, preset, backend):
    if preset == "ar":
        # The gateway's pod downloads the tokenizer.
        values = {"vllm": {"model": SMOLLM2, "args": ["--max-model-len=768"]}}
    else:
        node.claims["model"] = tiny_models.nemotron(tmp_path_factory.mktemp("tiny"))
        values = {
            "vllm": {"model": str(node.claims["model"]), "args": [*TINY, "--max-model-len=768"]},
            "settings": {"tokenizer": "/mnt/model"},
            "volumes": {"model": {"persistentVolumeClaim": {"claimName": "model"}}},
        }
    values["vllm"] |= {"preset": preset, "image": "registry.invalid/vllm:1"}
    gateway, [vllm] = helm.pod(**values), helm.pod("vllm", **values)["spec"]["containers"]

    with real_vllm(*vllm["args"]) as url, client_of(url) as client:
        for probe in ("startupProbe", "livenessProbe", "readinessProbe"):
            assert client.get(vllm[probe]["httpGet"]["path"]).status_code == 200
        # vllm.args won over the preset's flag.
        assert client.get("/v1/models").json()["data"][0]["max_model_len"] == 768

        annotations = gateway["metadata"]["annotations"]
        annotations |= {
            name: text.replace("http://systemone-vllm:8000", url) for name, text in annotations.items()
        }
        with node.running(gateway) as container:
            assert container.gets_ready()
            reply = decide(container.client, headers=KEY, diagnostics=True)
    assert (reply["answers"].keys(), reply["x_diagnostics"]["backend"]) == (THREE.keys(), backend)
