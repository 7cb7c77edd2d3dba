"""The least media that a model takes, for trying a backend before any caller's are sent."""

import base64
import io
import wave

from gateway.core.reads import Media

_RATE = 8000
# White, and 64 pixels square, since some processors refuse what is smaller than their patches.
_PICTURE = (
    "iVBORw0KGgoAAAANSUhEUgAAAEAAAABAAQAAAACCEkxzAAAAFElEQVR42mP8zwABTAyjjFEGyQwAzx8Bf7QK4E8AAAAASUVORK5CYII="
)


def sample_of(kind: str) -> Media:
    return silence(1) if kind == "audio" else Media("image", f"data:image/png;base64,{_PICTURE}")


def silence(seconds: float) -> Media:
    data = io.BytesIO()
    with wave.open(data, "wb") as file:
        file.setparams((1, 2, _RATE, 0, "NONE", ""))
        file.writeframes(bytes(2 * int(_RATE * seconds)))
    return Media("audio", f"data:audio/wav;base64,{base64.b64encode(data.getvalue()).decode()}")
