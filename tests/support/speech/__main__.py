"""`build MODEL FOLDER` writes a checkpoint. `score MODEL FOLDER FILE` replaces the chats in FILE by their scores."""

import base64
import importlib
import io
import json
import sys
from pathlib import Path

import soundfile
import torch
from transformers import AutoTokenizer

RATE = 16_000


def score(model, folder: Path, chats: list[dict]) -> list[dict[int, float]]:
    """For each chat of `recordings`, `text`, `prefill` and `candidates`: the candidates' logprobs as the next token."""
    tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=True)
    next_logits = model.load(folder)
    rows = []
    for chat in chats:
        # vLLM gives each recording a line of its own, ahead of the text.
        message = {"role": "user", "content": "<|audio|>\n" * len(chat["recordings"]) + chat["text"]}
        prompt = tokenizer.apply_chat_template([message], add_generation_prompt=True, tokenize=False)
        with torch.no_grad():
            logprobs = next_logits(
                prompt + chat["prefill"], list(map(samples_of, chat["recordings"]))
            ).log_softmax(-1)
        rows.append({token: logprobs[token].item() for token in chat["candidates"]})
    return rows


def samples_of(data_url: str) -> torch.Tensor:
    samples, rate = soundfile.read(
        io.BytesIO(base64.b64decode(data_url.partition(",")[2])), dtype="float32", always_2d=True
    )
    assert rate == RATE, "resamplers differ, so compare only at the model's own rate"
    return torch.from_numpy(samples.mean(axis=1))


if __name__ == "__main__":
    verb, name, folder, *rest = sys.argv[1:]
    module = importlib.import_module(f"tests.support.speech.{name}")
    torch.manual_seed(0)
    if verb == "build":
        Path(folder).mkdir(parents=True, exist_ok=True)
        module.build(Path(folder))
    else:
        path = Path(rest[0])
        path.write_text(json.dumps(score(module, Path(folder), json.loads(path.read_text()))))
