"""Turns the logits of a step's canvases into tokens and logprob rows, all reads at once."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from vllm.utils.torch_utils import async_tensor_h2d
from vllm.v1.outputs import LogprobsTensors


@dataclass(frozen=True, slots=True)
class Read:
    seed: Sequence[int]
    max_tokens: int
    # A read asks for given tokens, or for the best few, or for no logprobs.
    candidates: Sequence[int]
    top_k: int


@dataclass(frozen=True, slots=True)
class Answering:
    """A read whose whole canvas is in this step."""

    read: Read
    batch_index: int
    first_logit: int
    rows: int


def score(logits: torch.Tensor, answering: Sequence[Answering], mask: int) -> LogprobsTensors:
    """The reads' rows in order. Column 0 is the token to emit: the seed's, or the best one at a mask."""
    ends = np.cumsum([one.rows for one in answering]).tolist()
    spans = [slice(end - one.rows, end) for one, end in zip(answering, ends, strict=True)]
    widest = max(len(one.read.candidates) or one.read.top_k for one in answering)
    # vLLM cuts each request's rows to the width that it asked for, so the padding is never seen.
    wanted = np.zeros((ends[-1], 1 + widest), np.int64)
    for one, span in zip(answering, spans, strict=True):
        wanted[span, 0] = one.read.seed[: one.rows]
        wanted[span, 1 : 1 + len(one.read.candidates)] = one.read.candidates
    tokens: torch.Tensor = async_tensor_h2d(wanted, device=logits.device)

    scores = torch.cat([logits[one.first_logit : one.first_logit + one.rows] for one in answering]).float()
    scores[:, mask].fill_(-torch.inf)
    scores = scores.log_softmax(-1)
    tokens[:, 0] = torch.where(tokens[:, 0] == mask, scores.argmax(-1), tokens[:, 0])
    for one, span in zip(answering, spans, strict=True):
        if one.read.top_k:
            tokens[span, 1 : 1 + one.read.top_k] = scores[span].topk(one.read.top_k).indices
    logprobs = scores.gather(1, tokens)
    return LogprobsTensors(tokens, logprobs, (scores >= logprobs[:, :1]).sum(1))
