"""Made-up sounds, saved as people save them. Each is a voice's harmonics over a gliding pitch."""

from pathlib import Path

import av
import numpy
import soundfile


def voice(seconds: float, rate: int = 16_000, pitch: tuple[int, int] = (110, 220)) -> numpy.ndarray:
    time = numpy.arange(int(seconds * rate)) / rate
    phase = 2 * numpy.pi * (pitch[0] * time + (pitch[1] - pitch[0]) * time**2 / (2 * seconds))
    syllables = numpy.sin(3 * numpy.pi * time) ** 2
    return (0.2 * syllables * sum(numpy.sin(step * phase) / step for step in range(1, 9))).astype("float32")


def build(folder: Path) -> None:
    # Whole numbers, so that WAV and FLAC don't each round in their own way.
    rising, falling = ((32_767 * voice(2, pitch=pitch)).astype("int16") for pitch in ((110, 220), (400, 150)))
    saved = {
        **{f"rising.{suffix}": (rising, 16_000) for suffix in ("wav", "flac", "mp3", "ogg")},
        "falling.wav": (falling, 16_000),
        "stereo.wav": (numpy.stack([rising, falling], axis=1), 16_000),
        "silence.wav": (0 * rising, 16_000),
        "8000.wav": (voice(2, 8000), 8000),
        "44100.wav": (voice(2, 44_100), 44_100),
        "no-samples.wav": (rising[:0], 16_000),
        "one-sample.wav": (rising[:1], 16_000),
        # These two differ only after Whisper's 30 seconds. The rest fills whole tokens of Ultravox's, or
        # its last would hold what vLLM makes of padding.
        "ends-rising.flac": (numpy.concatenate([voice(31.2), rising / 32_768]), 16_000),
        "ends-falling.flac": (numpy.concatenate([voice(31.2), falling / 32_768]), 16_000),
        **{f"{seconds}s.flac": (numpy.zeros(seconds * 8000), 8000) for seconds in (100, 599, 601)},
    }
    for name, (samples, rate) in saved.items():
        soundfile.write(folder / name, samples, rate)
    for name, codec in {"rising.m4a": "aac", "rising.webm": "libopus"}.items():
        with av.open(folder / name, "w") as file:
            stream = file.add_stream(codec, rate=16_000, layout="mono")
            frame = av.AudioFrame.from_ndarray(rising[None], "s16", "mono")
            frame.rate = 16_000
            file.mux([*stream.encode(frame), *stream.encode(None)])
    for suffix in ("wav", "flac", "mp3", "ogg", "m4a", "webm"):
        whole = (folder / f"rising.{suffix}").read_bytes()
        (folder / f"damaged.{suffix}").write_bytes(whole[:12] + (bytes(range(256)) * 300)[12 : len(whole)])
        (folder / f"cut-off.{suffix}").write_bytes(whole[: len(whole) // 2])
