"""Runs a command while `transformers serve` answers on loopback.

    python experiments/serve_llm.py pytest -m slow -k real_server

The command finds the server in LAB_TEST_LLM_URL, and the models' names in LAB_TEST_LLM_MODEL and
LAB_TEST_VLM_MODEL. Set those two to use other models. The server loads a model at its first use.
"""

import os
import socket
import subprocess
import sys
import sysconfig
import tempfile
import time
from pathlib import Path

MODELS = {
    "LAB_TEST_LLM_MODEL": "HuggingFaceTB/SmolLM2-135M-Instruct",
    "LAB_TEST_VLM_MODEL": "HuggingFaceTB/SmolVLM-256M-Instruct",
}
HOST = "127.0.0.1"
START_SECONDS = 300


def free_port() -> int:
    with socket.create_server((HOST, 0)) as probe:
        return int(probe.getsockname()[1])


def comes_up(server: subprocess.Popen[bytes], port: int) -> bool:
    deadline = time.monotonic() + START_SECONDS
    while server.poll() is None and time.monotonic() < deadline:
        with socket.socket() as probe:
            if probe.connect_ex((HOST, port)) == 0:
                return True
        time.sleep(0.5)
    return False


def main(command: list[str]) -> int | str:
    program = Path(sysconfig.get_path("scripts")) / "transformers"
    if not command:
        return str(__doc__)
    if not program.exists():
        return f"{program} is missing. Run `make extras`, and use that environment's Python."
    port = free_port()
    serve = [str(program), "serve", "--host", HOST, "--port", str(port), "--device", "cpu"]
    with (
        tempfile.TemporaryFile() as log,
        subprocess.Popen(serve, stdout=log, stderr=subprocess.STDOUT) as server,
    ):
        try:
            if not comes_up(server, port):
                log.seek(0)
                return f"The server did not start:\n{log.read().decode(errors='replace')}"
            url = {"LAB_TEST_LLM_URL": f"http://{HOST}:{port}/v1"}
            return subprocess.run(command, env={**MODELS, **os.environ, **url}).returncode
        finally:
            server.kill()


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
