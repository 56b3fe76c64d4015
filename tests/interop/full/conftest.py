"""Ollama, whose program OLLAMA names."""

import os
import subprocess

import pytest
from server import serving


@pytest.fixture(scope="module")
def ollama(tmp_path_factory):
    """Yields a function that adds a file as a model, and one that makes a request."""
    home, program = tmp_path_factory.mktemp("ollama"), os.environ["OLLAMA"]

    def environment(port):
        return {"HOME": str(home), "OLLAMA_HOST": f"127.0.0.1:{port}", "OLLAMA_NO_CLOUD": "1"}

    with serving(lambda port: ([program, "serve"], environment(port)), "/api/version") as call:

        def add(name, file):
            (home / "Modelfile").write_text(f"FROM {file}\n")
            words = [program, "create", name, "-f", home / "Modelfile"]
            subprocess.run(words, env=os.environ | call.environment, check=True, capture_output=True)

        call.environment = environment(call.port)
        yield add, call
