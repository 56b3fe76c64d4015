"""llama.cpp must split text into the tokens that the model was trained on."""

import json
import shutil

import gguf
import llama
import pytest
import tiny
from tokenizers import Tokenizer

# The pattern that llama.cpp has compiled in under this name leaves out \p{M}, and no key can change that.
KNOWN_MISMATCHES = {"tekken": ["combining marks"]}


def mismatches(file, tokenizer, texts=tiny.TEXTS):
    def ids(text):
        prompt = file.with_name("prompt.txt")
        prompt.write_bytes(text.encode())
        return json.loads(llama.tool("tokenize", "-m", file, "-f", prompt, "--ids", "--no-escape"))

    return [name for name, text in texts.items() if ids(text) != tokenizer.encode(text).ids]


@pytest.fixture(scope="module")
def weights(tmp_path_factory):
    folder = tmp_path_factory.mktemp("weights")
    tiny.save_model(folder, "LlamaForCausalLM", num_hidden_layers=1)
    return folder


@pytest.fixture
def source(weights, tmp_path):
    return shutil.copytree(weights, tmp_path / "source")


@pytest.fixture(scope="module")
def smollm2_file(fewbits, smollm2, tmp_path_factory):
    file = tmp_path_factory.mktemp("smollm2") / "model.gguf"
    fewbits("quantize", smollm2, "-o", file)
    return file


@pytest.mark.parametrize("kind", tiny.BYTE_LEVEL + tiny.SENTENCEPIECE)
def test_ids_match(fewbits, source, kind):
    tokenizer, file = tiny.save_tokenizer(kind, source), source / "model.gguf"
    fewbits("quantize", source, "-o", file)
    name = gguf.GGUFReader(file).fields["tokenizer.ggml.pre"].contents()
    assert name == (kind if kind in tiny.BYTE_LEVEL else "default")
    assert mismatches(file, tokenizer) == KNOWN_MISMATCHES.get(kind, [])


@pytest.mark.parametrize("kind, other", list(zip(tiny.BYTE_LEVEL, tiny.BYTE_LEVEL[1:], strict=False)))
def test_another_pre_tokenizer_fails(fewbits, source, kind, other):
    tokenizer, file = tiny.save_tokenizer(kind, source), source / "model.gguf"
    fewbits("quantize", source, "-o", file, "--pre-tokenizer", other)
    assert len(mismatches(file, tokenizer)) > len(KNOWN_MISMATCHES.get(kind, []))


def test_ids_of_smollm2_match(smollm2, smollm2_file):
    texts = tiny.TEXTS | {"special": "<|im_start|>user\nHi<|im_end|>\n"}
    assert mismatches(smollm2_file, Tokenizer.from_file(str(smollm2 / "tokenizer.json")), texts) == []


def test_a_chat_with_smollm2_stops_at_its_end_token(smollm2_file):
    chat = ["--jinja", "--conversation", "--single-turn", "--special", "--temp", 0, "--ctx-size", 512]
    output = llama.tool(
        "completion", "-m", smollm2_file, *chat, "-n", 200, "-p", "What is the capital of France?"
    )
    answer = output.split("<|im_start|>assistant\n")[1]
    assert "Paris" in answer
    assert answer.split("<|im_end|>")[1].strip() == "[end of text]"
