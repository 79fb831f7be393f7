"""Runs a command while `transformers serve` answers on loopback.

    python experiments/serve_llm.py pytest -m slow -k real_server

The command finds the server in LAB_TEST_LLM_URL, and the models' names in LAB_TEST_LLM_MODEL and
LAB_TEST_VLM_MODEL. Set those two to use other models. The server loads a model at its first use.

The port is any free one, unless LAB_LLM_PORT names it. Replies are cached under the server's
address, so a run can be resumed only on the same port.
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


def free_port(wanted: int) -> int:
    """Gives the wanted port, or for 0 any free one. It raises an OSError if the port is taken."""
    with socket.create_server((HOST, wanted)) as probe:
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
    wanted = int(os.environ.get("LAB_LLM_PORT", 0))
    try:
        port = free_port(wanted)
    except OSError as error:
        return f"Cannot serve on port {wanted}: {error}. Stop the program that uses it."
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
