"""Imports ONNX Runtime so that it reports nothing to its makers."""

import os
from typing import Any


def import_onnxruntime() -> Any:
    """Gives the module. Call it before importing any library that imports ONNX Runtime itself.

    Only the variable keeps the runtime from starting its uploader, whose thread would also make a
    forked child hang at its exit. The call covers a runtime that was started earlier.
    """
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    return onnxruntime
