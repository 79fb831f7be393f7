"""Reads the text in a picture, with RapidOCR on ONNX Runtime. It needs the `ocr` extra."""

from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from lab.errors import MissingExtraError, ModelError
from lab.models.concurrency import PerProcess

NAME = "rapidocr"
_MODEL_FILES = {"Det": "PP-OCRv6_det_small.onnx", "Rec": "PP-OCRv6_rec_small.onnx"}
_LEAST_SCORE = 0.8
"""Print scores above 0.9. What scores less is mostly a texture that was taken for letters."""


class Box(NamedTuple):
    """Some words of one line, and where they are, in pixels."""

    text: str
    left: float
    top: float
    bottom: float


def is_installed() -> bool:
    return find_spec(NAME) is not None


def revision() -> str:
    """Gives the package's version, which fixes its models."""
    if not is_installed():
        raise MissingExtraError("Reading the text on screen", "ocr")
    return version(NAME)


class OCR:
    """Finds and reads lines of print. A call runs on one thread, and threads may share it."""

    def __init__(self) -> None:
        import onnxruntime
        import rapidocr

        onnxruntime.disable_telemetry_events()
        # Unless it is given the files, RapidOCR downloads any model that is missing or has changed.
        folder = Path(rapidocr.__file__).parent / "models"
        files = {part: folder / name for part, name in _MODEL_FILES.items()}
        if missing := [str(path) for path in files.values() if not path.is_file()]:
            raise ModelError(
                f"The OCR model {missing[0]} is missing. In your clone of memory-lab, run: "
                f'pip uninstall {NAME} && pip install ".[ocr]"'
            )
        self._engine = rapidocr.RapidOCR(
            params={
                **{f"{part}.model_path": str(path) for part, path in files.items()},
                "Global.use_cls": False,  # Frames come upright.
                "Global.max_side_len": 8192,  # The caller has chosen the size.
                "Global.text_score": _LEAST_SCORE,
                "Global.log_level": "critical",
                "Rec.rec_batch_num": 1,  # In a batch, every line is padded to the longest.
                "EngineConfig.onnxruntime.intra_op_num_threads": 1,
                "EngineConfig.onnxruntime.inter_op_num_threads": 1,
            }
        )

    def read(self, image: Image.Image) -> list[Box]:
        """Gives the text that the picture shows."""
        try:
            found = self._engine(image)
        except Exception as error:
            raise ModelError(f"The OCR model failed on a frame: {str(error)[-300:]}") from error
        if not getattr(found, "txts", None):
            return []
        return [_box(text, corners) for text, corners in zip(found.txts, found.boxes, strict=True)]


def _box(text: str, corners: np.ndarray) -> Box:
    xs, ys = corners.astype(float).T  # They run clockwise from the top left.
    return Box(text.strip(), float(xs.min()), float(ys[:2].mean()), float(ys[2:].mean()))


_loaded = PerProcess(OCR)


def load_ocr() -> OCR:
    """Gives the model, which each process loads once."""
    return _loaded.get()
