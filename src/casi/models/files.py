"""Where the bundled model is."""

from pathlib import Path

BUNDLED = Path(__file__).with_name("guide.onnx")
