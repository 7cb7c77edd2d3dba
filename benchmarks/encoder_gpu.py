"""Tuning and `batch` on a GPU, with an encoder of BERT-base's size and random weights.

    python -m benchmarks.encoder_gpu banking77_train.csv TOKENIZER_JSON

The bare loops are transformers' model under autocast, with batches that are on the GPU already. One tunes all the
weights. The other tunes what `fit` does, with peft.
"""

import argparse
import contextlib
import csv
import json
import random
import shutil
import subprocess
import sys
import tempfile
from itertools import islice
from pathlib import Path
from time import perf_counter

import numpy
import torch
import transformers

from gateway import Gateway
from gateway.core.decision import Option, Question
from gateway.learners.encoders import tuning
from gateway.learners.encoders.encoder import Encoder
from gateway.learners.encoders.files import find_encoder
from gateway.learners.encoders.network import padded
from gateway.learners.learner import TrainingSet

WARMING_UP = 5


def wait(device):
    if device != "cpu":
        torch.cuda.synchronize()
    return perf_counter()


def bare_rate(folder, batches, options, device, is_adapted):
    model = transformers.AutoModel.from_pretrained(folder, add_pooling_layer=False, hidden_dropout_prob=0.0)
    if is_adapted:
        import peft

        top = list(range(model.config.num_hidden_layers))[-tuning._LAYERS :]
        targets = ["query", "key", "value", "dense"]
        model = peft.get_peft_model(
            model, peft.LoraConfig(r=tuning._RANK, target_modules=targets, layers_to_transform=top)
        )
    model, head = model.to(device), torch.nn.Linear(model.config.hidden_size, options).to(device)
    weights = [one for one in (*model.parameters(), *head.parameters()) if one.requires_grad]
    optimizer = torch.optim.AdamW(weights, 1e-5, fused=True)
    batches = [[torch.from_numpy(part).to(device) for part in batch] for batch in batches]
    for at, (tokens, mask, labels) in enumerate([*batches[:WARMING_UP], *batches]):
        if at == WARMING_UP:
            started = wait(device)
        with torch.autocast(device, torch.bfloat16, device != "cpu"):
            loss = torch.nn.functional.cross_entropy(
                head((model(tokens, mask)[0] * mask[..., None]).mean(1)), labels
            )
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
    return sum(len(labels) for *_, labels in batches) / (wait(device) - started)


def tuning_rates(folder, rows, device):
    names = sorted({row["label"] for row in rows})
    labels = numpy.array([names.index(row["label"]) for row in rows])
    question = Question("choice", None, tuple(map(Option, names)))
    taught = TrainingSet(question, [row["text"] for row in rows], labels, numpy.arange(len(rows)))
    encoder, batches, step = Encoder(find_encoder(str(folder)), device), [], tuning.Trainer.step

    def watched(self, texts, own):
        batches.append((texts, own))
        step(self, texts, own)

    tuning.Trainer.step, tuning._PASSES = watched, (1, 1)
    started = wait(device)
    tuning.tune(encoder, taught, lambda _: contextlib.nullcontext(lambda: None))
    rates = {"tuning": sum(len(own) for _, own in batches) / (wait(device) - started)}
    tuning.Trainer.step = step
    # As tuning does, since it is far slower for batches of many shapes.
    torch.backends.cuda.enable_cudnn_sdp(False)
    batches = [(*padded([windows[0] for windows in texts]), own) for texts, own in batches]
    for name, is_adapted in (("bare_all_weights", False), ("bare_same_weights", True)):
        rates[name] = bare_rate(folder, batches, len(names), device, is_adapted)
    return rates


def batch_rate(folder, texts, count, device):
    with (folder / "many.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(
            [["id", "text"], *([at, f"{texts[at % len(texts)]} {at}"] for at in range(count))]
        )
    flags = [
        "--backend",
        "none",
        "--device",
        device,
        "--profile",
        folder / "profile",
        "--out",
        folder / "out.jsonl",
    ]
    started = perf_counter()
    subprocess.run([sys.executable, "-m", "gateway", "batch", folder / "many.csv", *flags], check=True)
    return count / (perf_counter() - started)


def differences(folder, texts, device):
    """The largest in a probability: from a CPU's, and from the same rows' in other company."""

    def answers(asked, where):
        with Gateway(backend="none", profile=folder / "profile", device=where) as gateway:
            return numpy.array(
                [list(row["probabilities.label"].values()) for row in gateway.label(asked, progress=False)]
            )

    together = answers(texts, device)
    return {
        "from_cpu": float(abs(answers(texts[:200], "cpu") - together[:200]).max()),
        "from_other_company": float(abs(answers(texts[::-7], device) - together[::-7]).max()),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("rows", type=Path)
    parser.add_argument("tokenizer", type=Path)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--layers", type=int, default=12)
    parser.add_argument("--fit-rows", type=int, default=8000)
    parser.add_argument("--batch-rows", type=int, default=1_000_000)
    args = parser.parse_args()
    with args.rows.open(newline="", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    random.Random(1).shuffle(rows)
    rows, texts = (
        rows[: args.fit_rows],
        [row["text"] for row in islice(rows, args.fit_rows, 2 * args.fit_rows)],
    )
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        torch.manual_seed(0)
        transformers.BertModel(transformers.BertConfig(num_hidden_layers=args.layers)).save_pretrained(folder)
        shutil.copyfile(args.tokenizer, folder / "tokenizer.json")
        started = perf_counter()
        with Gateway(backend="none", encoder=name, device=args.device) as gateway:
            # With no head before it, every row goes through the encoder.
            gateway.fit(rows, state="text", learners=["tuned"], out=folder / "profile", progress=False)
        print(json.dumps({"fit_seconds": perf_counter() - started}), flush=True)
        print(json.dumps(tuning_rates(folder, rows[: len(rows) // 2], args.device)), flush=True)
        print(json.dumps(differences(folder, texts, args.device)), flush=True)
        print(json.dumps({"batch_rows_a_second": batch_rate(folder, texts, args.batch_rows, args.device)}))


if __name__ == "__main__":
    main()
