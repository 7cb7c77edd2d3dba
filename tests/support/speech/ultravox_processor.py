"""The processor that vLLM expects an Ultravox checkpoint to bring. It is copied into ours."""

import math

import torch
from transformers import AutoTokenizer, BatchFeature, ProcessorMixin, WhisperFeatureExtractor

# The encoder halves the frames, and the projector stacks eight.
_FRAMES_A_TOKEN = 16


class UltravoxProcessor(ProcessorMixin):
    def __init__(self, tokenizer):
        self.tokenizer = tokenizer
        self.audio_processor = WhisperFeatureExtractor()
        self.chat_template = tokenizer.chat_template

    @classmethod
    def from_pretrained(cls, folder, **_):
        return cls(AutoTokenizer.from_pretrained(folder))

    def __call__(self, text, audios=(), **_):
        """A recording is read in chunks of Whisper's 30 seconds."""
        extractor, most = self.audio_processor, self.audio_processor.n_samples
        chunks = [[one[start : start + most] for start in range(0, len(one), most)] for one in audios]
        flat = [chunk for of_one in chunks for chunk in of_one]
        found = {"input_ids": torch.tensor([self.tokenizer.encode(text, add_special_tokens=False)])}
        if flat:
            frames = [math.ceil(len(chunk) / extractor.hop_length) for chunk in flat]
            features = extractor(flat, sampling_rate=extractor.sampling_rate, return_tensors="pt")
            found |= {
                "audio_values": features.input_features[..., : max(frames)],
                "audio_lens": torch.tensor(frames),
                "audio_token_len": torch.tensor([math.ceil(count / _FRAMES_A_TOKEN) for count in frames]),
                "audio_num_chunks": torch.tensor(list(map(len, chunks))),
            }
        return BatchFeature(found)
