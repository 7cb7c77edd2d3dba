"""How a stand-in was started."""

from dataclasses import dataclass

from tests.support.standin.scores import Scorer

MODES = (
    "ar",
    "nemotron",  # with seeded reads
    "nemotron-stock",  # accepts a seed and ignores it
    "nemotron-linear-spec",
    "nemotron-ar",
    "gemma",
    "speculative",  # logprob_token_ids gives 500
    "old",  # logprob_token_ids is ignored
)


@dataclass(frozen=True)
class Options:
    mode: str = "ar"
    # The served name. The default depends on the mode, as do the others that are None.
    model: str | None = None
    # A folder with a tokenizer.json.
    tokenizer: str | None = None
    # What /v1/models says, if not the tokenizer's folder.
    root: str | None = None
    key: str | None = None
    context: int = 4096
    canvas: int | None = None
    # The most logprob_token_ids, and the most top-k logprobs.
    cap: int = 128
    max_logprobs: int = 20
    # --logprobs-mode: logits in place of logprobs; taken after allowed_token_ids is applied.
    logits: bool = False
    processed: bool = False
    # The model wants to say something other than any candidate.
    mass_elsewhere: bool = False
    # What the chat route takes.
    media: tuple[str, ...] = ("image", "audio")
    # A WAV takes a token, and this many for each second that the model hears.
    audio_tokens_a_second: int = 0
    hears_seconds: float = 600
    # Whether the template ends with an empty thought when thinking is off. Gemma's default is not to.
    thought_block: bool | None = None
    # The template's last words in place of the usual ones, whether thinking is on or off.
    generation_prompt: str | None = None
    # The chat route refuses chat_template_kwargs, as it does with a Mistral tokenizer.
    mistral: bool = False
    # The template can't continue a reply.
    continues: bool = True
    # --max-num-queued-reqs
    queue: int | None = None
    # LoRA adapters, by name, with their paths.
    adapters: tuple[tuple[str, str], ...] = ()
    # Seeded Nemotron takes narrow canvases, as the plug-in does and the fork doesn't.
    narrow: bool = False
    # What it generates.
    thought: str = "let me think about this first"
    block_size: int = 16
    # Whether there is a /metrics, and what /version says; an empty version is a 404.
    metrics: bool = True
    version: str | None = None
    fingerprint: str | None = None
    # In speculative mode: logprob_token_ids works, as it may on an idle server or a fixed release.
    ids_work: bool = False
    # How its own /v1/systemone reads: not at all, with vLLM's "common" prompt, or with that of a model that is
    # "tuned". Such a prompt may instead be "indented", which only a JSON state shows, or "cutting" long states.
    decisions: str | None = None
    # The status with which that route fails.
    decisions_fail: int | None = None
    scorer: Scorer | None = None
    # Off for long runs, where `calls` would only grow.
    record: bool = True

    def __post_init__(self) -> None:
        if self.mode not in MODES:
            raise ValueError(f"mode must be one of {MODES}")

    @property
    def nemotron(self) -> bool:
        return self.mode.startswith("nemotron")

    @property
    def diffusion(self) -> bool:
        return self.mode == "gemma" or (self.nemotron and self.mode != "nemotron-ar")

    @property
    def name(self) -> str:
        if self.nemotron:
            return self.model or "nvidia/Nemotron-Labs-Diffusion-8B"
        return self.model or ("google/diffusiongemma" if self.mode == "gemma" else "standin")

    @property
    def width(self) -> int:
        return self.canvas or (64 if self.mode == "gemma" else 32)

    @property
    def release(self) -> str:
        if self.version is not None:
            return self.version
        if self.mode in ("nemotron", "nemotron-linear-spec"):
            return "0.1.dev2+gb90977397"
        return {"speculative": "0.32.0", "old": "0.25.1"}.get(self.mode, "0.35.0")
