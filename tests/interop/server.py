"""A peer's server on a free port of this machine, for the length of a `with`."""

import json
import os
import socket
import subprocess
import tempfile
import time
import urllib.request
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def serving(command_for, ready):
    """`command_for` gives the words and the environment for a port. Yields a function for requests."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def call(path, **body):
        data = json.dumps(body).encode() if body else None
        request = urllib.request.Request(
            f"http://127.0.0.1:{port}{path}", data, {"Content-Type": "application/json"}
        )
        with direct.open(request, timeout=120) as answer:
            return json.load(answer)

    call.port = port
    words, environment = command_for(port)
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        process = subprocess.Popen(map(str, words), env=os.environ | environment, stdout=log, stderr=log)
        try:
            while not answers(call, ready):
                if process.poll() is not None:
                    log.seek(0)
                    raise RuntimeError(log.read()[-4000:])
                time.sleep(0.05)
            yield call
        finally:
            process.terminate()
            process.wait()


def answers(call, path):
    try:
        return call(path) is not None
    except OSError:
        return False


def llama_server(file, *options):
    program = Path(os.environ["LLAMA_PREFIX"], "bin", "llama-server")
    words = [program, "-m", file, "--ctx-size", 512, "--parallel", 1, "--no-warmup", *options]
    return serving(lambda port: ([*words, "--host", "127.0.0.1", "--port", port], {}), "/health")
