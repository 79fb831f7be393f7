import json

import pytest


@pytest.fixture
def write(tmp_path):
    """Writes text as it is, a list to a .jsonl line by line, and anything else as JSON."""

    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if not isinstance(content, str):
            values = content if path.suffix == ".jsonl" else [content]
            content = "".join(json.dumps(value) + "\n" for value in values)
        path.write_bytes(content.encode())
        return path

    return write
