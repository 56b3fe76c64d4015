"""transformers must load each checkpoint, and find in it what bitsandbytes would have made."""

import zipfile

import pytest
import tiny
import torch
import transformers
from safetensors.torch import load_file

CLASSES = [
    "LlamaForCausalLM",
    "MistralForCausalLM",
    "Qwen2ForCausalLM",
    "Qwen3ForCausalLM",
    "SmolLM3ForCausalLM",
    "GPT2LMHeadModel",
    "BertModel",
    "BertForMaskedLM",
    "LlamaModel",
    "Qwen3ForSequenceClassification",
]
BIASED_HEADS = ["BertForSequenceClassification", "GPT2ForTokenClassification"]
KINDS = ["nf4", "nf4 --nested", "fp4", "fp4 --nested", "int8"]
TOKENS = torch.arange(10, 40)[None]


def load(model_class, folder):
    model, info = model_class.from_pretrained(folder, device_map="cpu", output_loading_info=True)
    assert not any(info.values()), info
    return model


def by_bitsandbytes(model_class, source, kind):
    config = transformers.BitsAndBytesConfig(
        load_in_8bit=kind == "int8",
        load_in_4bit=kind != "int8",
        bnb_4bit_quant_type="nf4" if "nf4" in kind else "fp4",
        bnb_4bit_use_double_quant="nested" in kind,
        # transformers 5 means to leave every head in floats, and misses those that have a bias.
        llm_int8_skip_modules=["classifier"] if model_class.__name__ in BIASED_HEADS else None,
    )
    return model_class.from_pretrained(source, device_map="cpu", quantization_config=config)


def distance(model, reference):
    with torch.no_grad():
        ours, expected = (each(TOKENS)[0].float() for each in (model, reference))
    return (ours - expected).norm() / expected.norm()


def assert_same_tensors(ours, model, folder):
    model.save_pretrained(folder)
    ours, theirs = load_file(ours / "model.safetensors"), load_file(folder / "model.safetensors")
    assert ours.keys() == theirs.keys()
    different = [
        name for name in ours if ours[name].dtype != theirs[name].dtype or not ours[name].equal(theirs[name])
    ]
    assert different == []


@pytest.fixture
def quantize(fewbits, tmp_path):
    def quantize(source, kind, *options, output="ours"):
        scheme = ["--scheme", *kind.split()]
        fewbits("quantize", source, "-o", tmp_path / output, "--format", "transformers", *scheme, *options)
        return tmp_path / output

    return quantize


@pytest.mark.parametrize("name", CLASSES + BIASED_HEADS)
@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_loads_and_computes_what_bitsandbytes_does(quantize, tmp_path, name, kind):
    source = tmp_path / "source"
    model_class = tiny.save_model(source, name, torch.float32)
    ours, theirs = quantize(source, kind), by_bitsandbytes(model_class, source, kind)
    if "nested" not in kind:
        assert_same_tensors(ours, theirs, tmp_path / "theirs")
    # A few nested scales round the other way.
    assert distance(load(model_class, ours), theirs) <= (0.02 if "nested" in kind else 0)


@pytest.mark.parametrize("name, kept", [("LlamaForCausalLM", "*.1.mlp.*"), ("GPT2LMHeadModel", "*c_fc*")])
def test_kept_layers_stay_floats(quantize, tmp_path, name, kept):
    model_class = tiny.save_model(tmp_path / "source", name, torch.bfloat16)
    model = load(model_class, quantize(tmp_path / "source", "nf4", "--keep", kept, "--block-size", 32))
    matrices = {
        name: each.dtype for name, each in model.named_parameters() if "mlp" in name and each.ndim == 2
    }
    floats = [name for name, dtype in matrices.items() if dtype == torch.bfloat16]
    assert floats == [name for name in matrices if kept.strip("*") in name] != list(matrices)
    assert distance(model, model_class.from_pretrained(tmp_path / "source")) < 0.5


def test_smollm2_in_nf4_equals_what_bitsandbytes_saves(quantize, smollm2, tmp_path):
    ours, model_class = quantize(smollm2, "nf4"), transformers.AutoModelForCausalLM
    load(model_class, ours)
    assert_same_tensors(ours, by_bitsandbytes(model_class, smollm2, "nf4"), tmp_path / "theirs")
    for name in ("tokenizer.json", "tokenizer_config.json", "generation_config.json"):
        assert (ours / name).read_bytes() == (smollm2 / name).read_bytes()


@pytest.mark.parametrize("kind", ["nf4 --nested", "int8"])
def test_smollm2_still_knows_a_capital(quantize, smollm2, kind):
    ours = quantize(smollm2, kind)
    model, tokenizer = (
        load(transformers.AutoModelForCausalLM, ours),
        transformers.AutoTokenizer.from_pretrained(ours),
    )
    prompt = tokenizer("Rome is the capital of Italy, and Paris is the capital of", return_tensors="pt")
    assert tokenizer.decode(model(**prompt).logits[0, -1].argmax()) == " France"


def test_the_archive_holds_the_folder(quantize, tmp_path):
    tiny.save_model(tmp_path / "source", "GPT2LMHeadModel")
    folder, archive = (
        quantize(tmp_path / "source", "nf4 --nested", output=name) for name in ("ours", "ours.zip")
    )
    with zipfile.ZipFile(archive) as files:
        assert {name: files.read(name) for name in files.namelist()} == {
            file.name: file.read_bytes() for file in folder.iterdir()
        }
