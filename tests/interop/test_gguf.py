"""Blocks against libggml's, presets against llama-quantize's, and GGUF files of others as input."""

from pydoc_data.topics import topics

import gguf
import llama
import numpy as np
import pytest
import tiny
from divergence import PRESETS
from pace import slow_unless
from safetensors.numpy import load_file

SIMPLE = ["q8_0", "q4_0", "q4_1", "q5_0", "q5_1"]
NAME = "blk.0.attn_q.weight"


def write(file, tensors, kind=None, general_type="model"):
    writer = gguf.GGUFWriter(file, "some-new-architecture")
    writer.add_type(general_type)
    writer.add_custom_alignment(64)
    writer.add_uint64("some.count", 2**40)
    writer.add_array("some.words", ["größe", ""])
    for name, data in tensors.items():
        writer.add_tensor(name, data, raw_dtype=kind and gguf.GGMLQuantizationType[kind.upper()])
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return file


def tensors_of(file):
    return {tensor.name: tensor for tensor in gguf.GGUFReader(file).tensors}


def weights(rows=200):
    random = np.random.default_rng(1)
    return (random.standard_t(4, (rows, 768)) * random.lognormal(-3, 1, (rows, 1))).astype(np.float32)


def corner_cases():
    halves = np.random.default_rng(2).integers(-254, 255, (40, 768)) / 2
    halves[:, ::32] = 127
    ties = np.resize([1.0, -1.0, 0.5, 0.0], (1, 768))
    constants = np.array([[0.0], [-0.0], [3.0], [-3.0], [1e-7], [1e-30], [60000.0]]).repeat(768, 1)
    return np.concatenate([halves, halves // 16, ties, -ties, constants, np.abs(weights(4))]).astype(
        np.float32
    )


@pytest.fixture
def encode(fewbits, tmp_path):
    def encode(kind, matrix, importance=None):
        source, output = write(tmp_path / "source.gguf", {NAME: matrix}), tmp_path / "ours.gguf"
        options = []
        if importance is not None:
            sums = {f"{NAME}.in_sum2": importance[None] * 4, f"{NAME}.counts": np.float32([[4]])}
            options = ["--imatrix", write(tmp_path / "imatrix.gguf", sums, general_type="imatrix")]
        fewbits("quantize", source, "-o", output, "--set", f"*={kind}", *options)
        tensor = tensors_of(output)[NAME]
        assert tensor.tensor_type == llama.TYPE_IDS[kind]
        return tensor.data.ravel().copy()

    return encode


@pytest.mark.parametrize("kind", SIMPLE)
def test_simple_encoders_give_the_bytes_of_libggml(encode, kind):
    matrix = np.concatenate([weights(), corner_cases()])
    assert np.array_equal(encode(kind, matrix), llama.encode(kind, matrix))


@pytest.mark.parametrize("kind", llama.TYPE_IDS)
@pytest.mark.parametrize("weighted", [False, True])
def test_searches_are_as_good_as_libggml(encode, kind, weighted):
    matrix = weights()
    importance = np.random.default_rng(3).lognormal(0, 1.5, 768).astype(np.float32) if weighted else None

    def error(packed):
        errors = (llama.decode(kind, packed, np.empty_like(matrix)) - matrix) / matrix.std(1, keepdims=True)
        return np.sum(errors**2 * (importance if weighted else 1))

    assert error(encode(kind, matrix, importance)) < 1.01 * error(llama.encode(kind, matrix, importance))


@pytest.mark.parametrize("kind", llama.TYPE_IDS)
def test_decoders_equal_libggml(fewbits, tmp_path, kind):
    packed = llama.encode(kind, weights()).reshape(200, -1)
    # No f16 is infinite or NaN without its bit 10, wherever a type keeps its scales.
    arbitrary = np.random.default_rng(4).integers(0, 256, packed.shape, np.uint8)
    halves = arbitrary.view(np.uint16)
    halves[halves & 0x7C00 == 0x7C00] &= 0xFBFF
    packed = np.concatenate([packed, arbitrary])
    fewbits(
        "dequantize", write(tmp_path / "in.gguf", {NAME: packed}, kind), "-o", tmp_path / "out.safetensors"
    )
    expected = llama.decode(kind, packed, np.empty((400, 768), np.float32))
    assert np.array_equal(
        load_file(tmp_path / "out.safetensors")[NAME].view(np.uint32), expected.view(np.uint32)
    )


def test_any_architecture_keeps_its_metadata(fewbits, tmp_path):
    tensors = {NAME: weights().astype(np.float16), "blk.0.attn_norm.weight": weights(1)[0]}
    fewbits("quantize", write(tmp_path / "in.gguf", tensors), "-o", tmp_path / "out.gguf")
    fields = gguf.GGUFReader(tmp_path / "out.gguf").fields
    assert fields["general.architecture"].contents() == "some-new-architecture"
    assert fields["general.file_type"].contents() == gguf.LlamaFileType.MOSTLY_Q4_K_M
    assert (fields["some.count"].contents(), fields["some.words"].contents()) == (2**40, ["größe", ""])
    assert np.array_equal(tensors_of(tmp_path / "out.gguf")["blk.0.attn_norm.weight"].data, weights(1)[0])


MIXES = {
    "untied": ("LlamaForCausalLM", {"num_key_value_heads": 1, "intermediate_size": 256}),
    "narrow": ("Qwen3ForCausalLM", {"hidden_size": 96, "head_dim": 64, "tie_word_embeddings": True}),
    "fused": ("GPT2LMHeadModel", {"n_inner": 256}),
}


@pytest.fixture(scope="module", params=MIXES)
def deep_model(request, fewbits, tmp_path_factory):
    """With enough layers for every rule, and the importance matrix that llama-imatrix makes for it."""
    folder, (model_class, settings) = tmp_path_factory.mktemp(request.param), MIXES[request.param]
    tiny.save_model(folder / "source", model_class, num_hidden_layers=9, **settings)
    tiny.save_tokenizer("gpt-2", folder / "source")
    fewbits("quantize", folder / "source", "-o", folder / "f16.gguf", "--scheme", "f16")
    (folder / "text").write_text(topics["types"], encoding="utf-8")
    window = ["--ctx-size", 64, "--batch-size", 64, "--chunks", 1]
    llama.tool(
        "imatrix", "-m", folder / "f16.gguf", "-f", folder / "text", *window, "-o", folder / "imatrix.gguf"
    )
    return folder


@pytest.mark.parametrize(
    "preset, weighted",
    slow_unless(
        lambda preset, weighted: weighted or preset.endswith("_m"),
        [(preset, False) for preset in PRESETS] + [("q4_0", True), ("q5_0", True), ("iq4_nl", True)],
    ),
)
def test_presets_mix_types_as_llama_quantize_does(fewbits, deep_model, tmp_path, preset, weighted):
    options = ["--imatrix", deep_model / "imatrix.gguf"] if weighted else []
    ours, theirs, twice = (tmp_path / f"{name}.gguf" for name in ("ours", "theirs", "twice"))
    fewbits("quantize", deep_model / "source", "-o", ours, "--scheme", preset, *options)
    llama.tool("quantize", *options, deep_model / "f16.gguf", theirs, preset)

    def types(file):
        return {
            tensor["name"]: (tensor["scheme"], tensor["bytes"])
            for tensor in fewbits("inspect", file)["tensors"]
        }

    assert types(ours) == types(theirs)
    labels = [fewbits("inspect", file)["metadata"]["general.file_type"] for file in (ours, theirs)]
    assert labels[0] == labels[1]
    fewbits("quantize", deep_model / "f16.gguf", "-o", twice, "--scheme", preset, *options)
    assert twice.read_bytes() == ours.read_bytes()
