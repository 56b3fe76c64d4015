"""Each family's file must be transformers' model in llama.cpp, and each preset must be llama-quantize's."""

import re
import shutil
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import bitsandbytes
import families
import gguf
import llama
import numpy as np
import pytest
import reports
import running
import tiny
import torch
from divergence import PRESETS
from families import CLASSIFIERS, DECODERS, ENCODERS, distance, logits, run
from pace import slow_unless
from safetensors.torch import load_file

EMBEDDING = ["--embedding", "--embd-normalize", -1]


@dataclass
class Case:
    source: Path
    file: Path
    report: dict
    # As it was before it was saved, and so whatever form its folder has.
    model: torch.nn.Module

    def error(self, file=None):
        tokens, ours = run(file or self.file)
        assert len(tokens) > 100
        return distance(ours, logits(self.model, tokens))


@pytest.fixture(scope="module")
def case(fewbits, tmp_path_factory):
    @cache
    def case(name):
        variant, folder = families.ALL[name], tmp_path_factory.mktemp(name)
        source, file = folder / "source", folder / "f32.gguf"
        model = variant.save(source)
        if variant.edit:
            variant.edit(source)
        if name in ENCODERS:
            reports.pool(source, "mean_tokens")
        return Case(source, file, fewbits("quantize", source, "-o", file, "--scheme", "f32"), model)

    return case


def warned_of(name):
    """A part of each warning that a model must get."""
    variant = families.ALL[name]
    return {
        "takes no pictures": variant.whole is not None,
        '"mtp" are left out': variant.edit is families.with_drafter,
        "run it with `-c 32`": "longrope" in str(variant.settings),
        "predicts masked tokens": name in ("bert-pretrained", "xlm-r-masked"),
        "the scores of pairs": name == "bert-classifier",
    }


@pytest.mark.parametrize("name", DECODERS)
def test_logits_match(case, name):
    assert case(name).error() < DECODERS[name].tolerance


RUNNABLE = [name for name in DECODERS if not re.search("moe|mixtral|ministral|olmo|lfm", name)]


@pytest.mark.parametrize("name", RUNNABLE)
def test_our_own_logits_match(case, name):
    tokens = running.tokens_of(tiny.VOCABULARY)
    assert running.error_of_logits(case(name).file, case(name).model, tokens) < 1e-3


@pytest.mark.parametrize("name", slow_unless(lambda name: "-" not in name, RUNNABLE))
def test_gains_leave_the_model_as_it_is(fewbits, case, name, tmp_path):
    """A gain that nothing makes up for costs more than all rounding to 8 bits."""
    errors = []
    for options in ([], ["--calibration-tokens=512"]):
        file = tmp_path / f"{len(options)}.gguf"
        fewbits("quantize", case(name).source, "-o", file, "--scheme=q8_0", *options)
        errors.append(case(name).error(file))
    assert errors[1] < 2 * errors[0]


@pytest.mark.parametrize("name", ENCODERS)
def test_embeddings_match(case, name):
    tokens, ours = run(case(name).file, *EMBEDDING)
    states = case(name).model.base_model(torch.tensor(tokens)[None].long()).last_hidden_state
    assert distance(ours, states[0].mean(0).detach().numpy()) < ENCODERS[name].tolerance


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_scores_match(case, name):
    tokens, ours = run(case(name).file, *EMBEDDING)
    expected = case(name).model(torch.tensor(tokens)[None].long()).logits[0].detach().numpy()
    # A single score may lie near 0, so the error is held against the usual size of one.
    assert abs(ours[: len(expected)] - expected).max() < CLASSIFIERS[name].tolerance
    labels = gguf.GGUFReader(case(name).file).fields["bert.classifier.output_labels"].contents()
    assert labels == [f"LABEL_{number}" for number in range(len(expected))]


@pytest.mark.parametrize("name", families.ALL)
def test_no_setting_is_lost_and_what_is_left_out_is_named(case, name):
    expected = [part for part, applies in warned_of(name).items() if applies]
    # `test_tokens.py` has those about the tokenizer.
    warnings = [warning for warning in case(name).report["warnings"] if "tokenizer" not in warning]
    assert len(warnings) == len(expected), warnings
    assert all(any(part in warning for warning in warnings) for part in expected), warnings


def changed(file, folder, change):
    """A copy, in which `change` has had the tensors by their names."""
    copy = Path(shutil.copy(file, folder / "changed.gguf"))
    reader = gguf.GGUFReader(copy, "r+")
    change({tensor.name: tensor.data for tensor in reader.tensors})
    reader.data.flush()
    return copy


GEMMA_NORMS = "attn_norm ffn_norm post_attention_norm post_ffw_norm output_norm"
HEAD_NORMS = "attn_q_norm attn_k_norm"
TRANSFORMED = {
    "granite": "attn_q attn_k attn_q.bias attn_k.bias",
    "granite4": "attn_q attn_k",
    "mixtral": "attn_q attn_k",
    "ministral3": "attn_q attn_k",
    "gemma2": GEMMA_NORMS,
    "gemma3": f"{GEMMA_NORMS} {HEAD_NORMS}",
    "qwen35": f"attn_norm post_attention_norm output_norm {HEAD_NORMS} "
    "attn_qkv attn_gate ssm_alpha ssm_beta ssm_conv1d ssm_dt.bias ssm_a ssm_out",
}


@pytest.mark.parametrize(
    "name, kind",
    slow_unless(
        lambda name, _: name == "qwen35",
        [(name, kind) for name in TRANSFORMED for kind in TRANSFORMED[name].split()],
    ),
)
def test_a_tensor_as_the_source_has_it_fails(case, tmp_path, name, kind):
    source = load_file(case(name).source / "model.safetensors")

    def restore(tensors):
        for line in case(name).report["tensors"]:
            if re.fullmatch(rf"(blk\.\d+\.)?{kind}(\.weight)?", line["storedAs"]):
                tensors[line["storedAs"]].flat = source[line["name"]].numpy().flat

    assert not case(name).error(changed(case(name).file, tmp_path, restore)) < 10 * DECODERS[name].tolerance


def swap_gate_and_up(tensors):
    for name in [name for name in tensors if re.search(r"ffn_gate(_exps)?\.weight", name)]:
        gate, up = tensors[name], tensors[name.replace("gate", "up")]
        gate[:], up[:] = up.copy(), gate.copy()


def swap_fused_halves(tensors):
    for data in [tensors[name] for name in tensors if "gate_up_exps" in name]:
        data[:] = np.roll(data, data.shape[1] // 2, 1)


def sort_experts_as_text(tensors):
    for data in [tensors[name] for name in tensors if name.endswith("_exps.weight")]:
        data[:] = data[sorted(range(len(data)), key=str)]


def leave_experts_transposed(tensors):
    for data in [tensors[name] for name in tensors if "down_exps" in name]:
        data.flat = data.swapaxes(1, 2).copy().flat


def leave_decays_by_key_head(tensors):
    for data in [tensors[name] for name in tensors if name.endswith("ssm_a")]:
        data.flat = data.reshape(3, 2).T.copy().flat


def turn_every_pair(tensors):
    for data in [tensors[name] for name in tensors if name.startswith("rope_")]:
        data[:] = 1


@pytest.mark.parametrize(
    "name, mistake",
    [
        ("granite4", swap_gate_and_up),
        ("qwen3-moe-stacked", swap_gate_and_up),
        ("mixtral", swap_gate_and_up),
        ("gemma4-moe-unstacked", swap_fused_halves),
        ("qwen3-moe-sharded", sort_experts_as_text),
        ("qwen3-vl-moe-published", leave_experts_transposed),
        ("qwen35", leave_decays_by_key_head),
        ("gemma4", turn_every_pair),
        ("phi4-mini", turn_every_pair),
    ],
)
def test_a_mistake_fails(case, tmp_path, name, mistake):
    assert case(name).error(changed(case(name).file, tmp_path, mistake)) > 10 * DECODERS[name].tolerance


def test_positions_from_the_first_row_fail(case, tmp_path):
    def shift(tensors):
        tensors["position_embd.weight"][:] = np.roll(tensors["position_embd.weight"], 2, 0)

    _, right = run(case("xlm-r").file, *EMBEDDING)
    _, wrong = run(changed(case("xlm-r").file, tmp_path, shift), *EMBEDDING)
    assert distance(wrong, right) > 10 * ENCODERS["xlm-r"].tolerance


def types_by_llama_quantize(file, preset, *options):
    """Its dry run has a line for each tensor, with the type that it has and any that it would get."""
    log = llama.log_of("quantize", "--dry-run", *options, file, preset)
    lines = re.findall(r"^\[[ \d/]+\] +(\S+) +- .*?type = +(\w+),.*?(?:\((\w+)\))?$", log, re.M)
    return {name: (new or old).lower() for name, old, new in lines}


def our_types(fewbits, source, preset, *options):
    plan = fewbits("quantize", source, "--format", "gguf", "--scheme", preset, "--dry-run", *options)
    return {line["storedAs"] or line["name"]: line["scheme"] or "f32" for line in plan["tensors"]}


@pytest.mark.parametrize(
    "name", slow_unless(lambda name: name in ("qwen35-moe", "mixtral", "gemma4-e", "bert"), families.ALL)
)
def test_presets_give_the_types_of_llama_quantize(fewbits, case, name):
    for preset in PRESETS:
        theirs = types_by_llama_quantize(case(name).file, preset)
        computed = {name: "f32" for name in theirs if name.startswith("rope_")}
        assert our_types(fewbits, case(name).source, preset) | computed == theirs, preset


@pytest.mark.parametrize("name", ["qwen35-moe", "gemma4-e", "gemma4-moe", "lfm2"])
def test_quantized_files_run_and_are_the_same_from_gguf(fewbits, case, tmp_path, name):
    ours, twice = tmp_path / "ours.gguf", tmp_path / "twice.gguf"
    fewbits("quantize", case(name).source, "-o", ours, "--scheme", "q8_0")
    fewbits("quantize", case(name).file, "-o", twice, "--scheme", "q8_0")
    assert ours.read_bytes() == twice.read_bytes()
    assert case(name).error(ours) < 0.5


def test_a_gguf_file_in_parts_gives_what_the_whole_does(fewbits, case, tmp_path):
    (tmp_path / "parts").mkdir()
    llama.tool("gguf-split", "--split-max-tensors", 40, case("qwen3-moe").file, tmp_path / "parts/model")
    parts = sorted((tmp_path / "parts").iterdir())
    assert len(parts) == 3
    for name, source in {
        "whole": case("qwen3-moe").file,
        "folder": tmp_path / "parts",
        "first": parts[0],
    }.items():
        fewbits("quantize", source, "-o", tmp_path / f"{name}.gguf")
        assert (tmp_path / f"{name}.gguf").read_bytes() == (tmp_path / "whole.gguf").read_bytes()


@pytest.mark.parametrize("name", ["qwen3-moe", "gemma4-moe"])
def test_each_expert_has_its_own_importance(fewbits, case, tmp_path, name):
    imatrix, ours, theirs = (tmp_path / f"{name}.gguf" for name in ("imatrix", "ours", "theirs"))
    (tmp_path / "text").write_text(families.PROMPT * 2, "utf-8")
    window = ["--ctx-size", 64, "--batch-size", 64, "--chunks", 2]
    llama.tool("imatrix", "-m", case(name).file, "-f", tmp_path / "text", *window, "-o", imatrix)
    for preset in ("q4_0", "q5_0", "iq4_nl"):
        expected = types_by_llama_quantize(case(name).file, preset, "--imatrix", imatrix)
        types = our_types(fewbits, case(name).source, preset, "--imatrix", imatrix)
        assert types == {name: kind for name, kind in expected.items() if not name.startswith("rope_")}

    fewbits("quantize", case(name).source, "-o", ours, "--scheme", "q4_0", "--imatrix", imatrix)
    fewbits("quantize", case(name).file, "-o", theirs, "--scheme", "q4_0", "--imatrix", imatrix)
    assert ours.read_bytes() == theirs.read_bytes()
    llama.tool("quantize", "--imatrix", imatrix, case(name).file, theirs, "q4_0")

    def values(file, name="blk.3.ffn_down_exps.weight"):
        [tensor] = [tensor for tensor in gguf.GGUFReader(file).tensors if tensor.name == name]
        return gguf.dequantize(tensor.data, tensor.tensor_type)

    importance = values(imatrix, "blk.3.ffn_down_exps.weight.in_sum2")[:, None]
    our_errors, their_errors = ((values(file) - values(case(name).file)) ** 2 for file in (ours, theirs))
    assert (our_errors * importance).sum() < 1.01 * (their_errors * importance).sum()


@pytest.mark.parametrize("name", ["qwen3-moe", "qwen3-moe-stacked"])
def test_experts_in_fp8_are_their_values(fewbits, case, tmp_path, name):
    scaled, plain = (shutil.copytree(case(name).source, tmp_path / form) for form in ("scaled", "plain"))
    codes, values = {}, {}
    for key, tensor in load_file(scaled / "model.safetensors").items():
        if ".experts." in key:
            *experts, rows, columns = tensor.shape
            scales = torch.rand(*experts, rows // 32, columns // 32) + 0.5
            codes |= {key: tensor.to(torch.float8_e4m3fn), f"{key}_scale_inv": scales}
            values[key] = codes[key].float() * scales.repeat_interleave(32, -1).repeat_interleave(32, -2)
    reports.change_tensors(scaled, lambda all: all | codes)
    reports.change_tensors(plain, lambda all: all | values)
    reports.change(
        scaled, "config.json", quantization_config={"quant_method": "fp8", "weight_block_size": [32, 32]}
    )
    for folder in (scaled, plain):
        fewbits("quantize", folder, "-o", folder.with_suffix(".gguf"), "--name", "same")
    assert (tmp_path / "scaled.gguf").read_bytes() == (tmp_path / "plain.gguf").read_bytes()


DENSE = [name for name, variant in families.ALL.items() if not re.search("moe|mixtral|published", name)]


@pytest.mark.parametrize(
    "name", slow_unless(lambda name: name in ("qwen35-vision", "gemma4-e", "lfm2"), DENSE)
)
def test_transformers_loads_each_dense_family_with_the_weights_of_bitsandbytes(fewbits, case, tmp_path, name):
    fewbits(
        "quantize", case(name).source, "-o", tmp_path / "out", "--format", "transformers", "--block-size", 32
    )
    model, info = type(case(name).model).from_pretrained(
        tmp_path / "out", device_map="cpu", output_loading_info=True
    )
    assert not any(info.values()), info
    quantized = 0
    for key, original in case(name).model.named_parameters():
        loaded = model.get_parameter(key)
        if isinstance(loaded, bitsandbytes.nn.Params4bit):
            original, _ = bitsandbytes.functional.quantize_4bit(original.data, blocksize=32, quant_type="nf4")
            quantized += 1
        assert torch.equal(loaded.data, original.data), key
    assert quantized >= 8 * 4
