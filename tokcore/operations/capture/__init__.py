"""The ids that a model really received and produced: recording them, and reading them back."""

from tokcore.operations.capture.file import default_path, load_capture, read_capture
from tokcore.operations.capture.loupe import Loupe
from tokcore.operations.capture.record import Capture, CapturedSequence

__all__ = ["Capture", "CapturedSequence", "Loupe", "default_path", "load_capture", "read_capture"]
