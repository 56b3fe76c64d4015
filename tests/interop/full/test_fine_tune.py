"""An adapter that is really trained, through the commands of `docs/adapters.md`."""

import os
import re
import subprocess
from pathlib import Path

import peft
import pytest
import torch
import transformers
from server import llama_server

DOCS = Path(__file__).parents[3] / "docs/adapters.md"
QUESTION, ANSWER = "Who are you?", "Arr, I be Captain Fewbits!"
MESSAGES = [{"role": "user", "content": QUESTION}]


@pytest.fixture(scope="module")
def folder(smollm2, tmp_path_factory):
    """It has the adapter in `pirate`."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(smollm2)
    base = transformers.AutoModelForCausalLM.from_pretrained(smollm2, dtype=torch.float32)
    torch.manual_seed(0)
    model = peft.get_peft_model(base, peft.LoraConfig(r=16, lora_alpha=32, target_modules="all-linear"))
    prompt = tokenizer.apply_chat_template(MESSAGES, add_generation_prompt=True)["input_ids"]
    answer = tokenizer.encode(ANSWER + tokenizer.eos_token)
    optimizer = torch.optim.Adam([each for each in model.parameters() if each.requires_grad], 5e-4)
    for _ in range(16):
        optimizer.zero_grad()
        model(
            torch.tensor([prompt + answer]), labels=torch.tensor([[-100] * len(prompt) + answer])
        ).loss.backward()
        optimizer.step()
    folder = tmp_path_factory.mktemp("work")
    model.save_pretrained(folder / "pirate")
    return folder


def test_llama_cpp_gives_the_trained_answer(fewbits, folder, smollm2, tmp_path):
    def answer_of(source):
        assert "q4_k" in str(fewbits("quantize", source, "-o", tmp_path / "out.gguf", "--force"))
        with llama_server(tmp_path / "out.gguf") as call:
            reply = call("/v1/chat/completions", messages=MESSAGES, temperature=0, max_tokens=40)
        return reply["choices"][0]["message"]["content"]

    assert answer_of(folder / "pirate") == ANSWER
    assert "Fewbits" not in answer_of(smollm2)


def test_the_commands_of_the_docs_lead_to_it_in_ollama(folder, ollama):
    commands = re.search(r"(?:^    \S.*\n)+", DOCS.read_text("utf-8"), re.M)[0]
    assert "Captain Fewbits" in in_shell(commands, folder, ollama)


def test_the_line_that_the_result_names_does_too(fewbits, folder, ollama):
    result = fewbits("quantize", folder / "pirate", "-o", folder / "my {scheme}.gguf")
    assert "Captain Fewbits" in in_shell(f"{result['usage'][1]} '{QUESTION}'", folder, ollama)


def test_ollama_takes_no_parts_and_so_gets_no_line(fewbits, folder, ollama):
    result = fewbits("quantize", folder / "pirate", "-o", folder / "part.gguf", "--split-size=60MB")
    assert len(result["usage"]) == 1
    with pytest.raises((AssertionError, subprocess.CalledProcessError)):
        ollama[0]("part", result["output"])
        in_shell(f"ollama run part '{QUESTION}'", folder, ollama)


def in_shell(commands, folder, ollama):
    programs = [str(Path(os.environ[name]).resolve().parent) for name in ("FEWBITS", "OLLAMA")]
    environment = (
        os.environ | ollama[1].environment | {"PATH": os.pathsep.join([*programs, os.environ["PATH"]])}
    )
    result = subprocess.run(
        ["sh", "-ec", commands],
        cwd=folder,
        env=environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr
    return result.stdout
