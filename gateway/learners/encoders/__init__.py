"""Sentence encoders. They need the `learn` extra, so they are imported late."""

import os

# Otherwise importing onnxruntime writes a device id, and queues usage reports for its maker.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
