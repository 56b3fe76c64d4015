"""Tests against the real peers. FEWBITS names the command, and FEWBITS_MODEL the folder of SmolLM2-135M."""

import json
import os
from pathlib import Path

import llama
import pytest

# Left online, bitsandbytes fetches a kernel when it is imported.
os.environ["HF_HUB_OFFLINE"] = "1"
os.environ["HF_HUB_DISABLE_PROGRESS_BARS"] = "1"


@pytest.fixture(scope="session")
def fewbits():
    return lambda *arguments: json.loads(llama.run(os.environ["FEWBITS"], *arguments, "--json"))


@pytest.fixture(scope="session")
def smollm2():
    return Path(os.environ.get("FEWBITS_MODEL") or pytest.skip("SmolLM2 is not downloaded"))
