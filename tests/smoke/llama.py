"""A real model, end to end: `python -m tests.smoke.llama`.

It needs the `smoke` extra, and `llama-server` on PATH. A 135M-parameter model proves the wire,
not the agent. Its chat template drops the tools, which keeps the prompt short.
"""

import contextlib
import json
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import httpx2
from huggingface_hub import snapshot_download

from tests.smoke.gguf_file import convert
from tests.support.environment import REPOSITORY, ZENGINE, clean_environment

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
FILES = ["config.json", "tokenizer.json", "model.safetensors"]
MODEL_FILE = REPOSITORY / ".tools" / "models" / "smollm2-135m-instruct-q8.gguf"
PROMPT = "What is the capital of France? Answer in one sentence."
API_PATHS = {"openai_chat": "/v1", "anthropic": ""}
START_SECS = 120
TURN_SECS = 600


def model_file():
    if not MODEL_FILE.exists():
        print(f"Downloading and converting {MODEL}", flush=True)
        MODEL_FILE.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=MODEL_FILE.parent) as folder:
            source = Path(snapshot_download(MODEL, allow_patterns=FILES, local_dir=folder))
            convert(source, source / MODEL_FILE.name)
            (source / MODEL_FILE.name).replace(MODEL_FILE)
    return MODEL_FILE


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listening:
        return listening.getsockname()[1]


@contextlib.contextmanager
def llama_server(folder):
    """Give the URL of a server that is ready."""
    program = shutil.which("llama-server")
    if program is None:
        sys.exit("llama-server is not on PATH. Install llama.cpp.")
    port = free_port()
    command = [program, "--model", str(model_file()), "--host", "127.0.0.1", "--port", str(port)]
    command += ["--threads", "1", "--parallel", "1", "--ctx-size", "8192", "--temp", "0"]
    command += ["--jinja", "--chat-template", "chatml"]
    log_path = folder / "llama-server.log"
    with (
        log_path.open("wb") as log,
        subprocess.Popen(command, env=clean_environment(folder), stdout=log, stderr=log) as server,
    ):
        try:
            url = f"http://127.0.0.1:{port}"
            if not becomes_ready(server, url):
                sys.exit(f"llama-server did not start:\n{log_path.read_text(errors='replace')}")
            yield url
        finally:
            server.terminate()


def becomes_ready(server, url):
    deadline = time.monotonic() + START_SECS
    while server.poll() is None and time.monotonic() < deadline:
        with contextlib.suppress(httpx2.TransportError):
            if httpx2.get(f"{url}/health", trust_env=False).is_success:
                return True
        time.sleep(0.2)
    return False


def run_turn(kind, url, home):
    """Return the streamed answer, or exit with what went wrong."""
    project = home / "project"
    project.mkdir(parents=True)
    environment = clean_environment(home) | {
        "ZENGINE_PROVIDER": kind,
        "ZENGINE_BASE_URL": url + API_PATHS[kind],
        "ZENGINE_MODEL": MODEL_FILE.name,
    }
    result = subprocess.run(
        [*ZENGINE, "run", PROMPT, "--json"],
        cwd=project,
        env=environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        timeout=TURN_SECS,
    )
    events = [json.loads(line) for line in result.stdout.splitlines()]
    deltas = [event["text"] for event in events if event["type"] == "textDelta"]
    outcomes = [event["outcome"] for event in events if event["type"] == "turnFinished"]
    if result.returncode != 0 or outcomes != ["completed"] or len(deltas) < 2:
        sys.exit(f"{kind}: no streamed, completed turn.\n{result.stdout}\n{result.stderr}")
    return deltas


def main():
    with tempfile.TemporaryDirectory() as folder, llama_server(Path(folder)) as url:
        for kind in API_PATHS:
            deltas = run_turn(kind, url, Path(folder) / kind)
            print(f"{kind}: completed, {len(deltas)} text deltas: {''.join(deltas)!r}", flush=True)


if __name__ == "__main__":
    main()
