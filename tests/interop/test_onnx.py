"""ONNX's checker and ONNX Runtime take what the command writes. FEWBITS_MODELS has the real models."""

import json
import os
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from encoders import cosines, embed, sentences
from graphs import CASES, Case, activations, node, product, tied, weights
from onnx import numpy_helper
from safetensors.numpy import load_file, save_file

# The least ratio of signal to noise in a product, in decibels.
SCHEMES = {"nbits8": 38, "int8": 33, "nbits4": 17, "nf4": 16}
OF_A_TABLE = 15

onnxruntime.set_default_logger_severity(3)


def session(path):
    onnx.checker.check_model(path, full_check=True)
    return onnxruntime.InferenceSession(path)


def decibels(expected, actual):
    assert actual.shape == expected.shape and actual.dtype == expected.dtype
    signal, noise = (np.sum(x.astype(float) ** 2) for x in (expected, actual.astype(float) - expected))
    return 10 * np.log10(signal / noise) if noise else np.inf


@pytest.fixture
def convert(fewbits, tmp_path):
    """Gives the paths of the source and the output, and the report."""

    def convert(model, *options, **saving):
        source, output = tmp_path / "model.onnx", tmp_path / "small.onnx"
        onnx.save(model, source, **saving)
        report = fewbits("quantize", source, "-o", output, "--force", *options)
        return source, output, report

    return convert


@pytest.fixture
def real():
    return Path(os.environ.get("FEWBITS_MODELS") or pytest.skip("the models are not downloaded"))


@pytest.mark.parametrize("name", CASES)
def test_each_graph_computes_the_same(convert, name):
    case = CASES[name]
    for scheme, least in SCHEMES.items():
        source, output, report = convert(case.model(), "--scheme", scheme)
        assert sum(tensor["scheme"] is not None for tensor in report["tensors"]) == case.quantized
        assert output.stat().st_size == report["outputBytes"] < 0.75 * source.stat().st_size
        [expected], [actual] = (session(path).run(None, case.inputs) for path in (source, output))
        assert decibels(expected, actual) > (OF_A_TABLE if name.startswith("table") else least - 3), scheme


@pytest.mark.parametrize("scheme", ["nbits8", "nbits4", "nf4"])
@pytest.mark.parametrize("transposed", [0, 1])
@pytest.mark.parametrize("block_size", [None, 16, 256])
def test_the_runtime_decodes_with_the_reported_error(convert, scheme, transposed, block_size):
    w = weights(40, 768) if transposed else weights(768, 40)
    case = Case(
        [node("Gemm", ["x", "w"], ["y"], transB=transposed)],
        {"w": w},
        {"x": np.eye(768, dtype="f")},
        {"y": 2},
    )
    options = ["--block-size", block_size] if block_size else []
    _, output, report = convert(case.model(), "--scheme", scheme, "--report", *options)
    [decoded] = session(output).run(None, case.inputs)
    assert decibels(w.T if transposed else w, decoded) == pytest.approx(report["error"]["snrDb"], abs=0.01)


def test_nf4_has_the_bytes_of_our_own_format(fewbits, convert, tmp_path):
    case = product(192, 40)
    _, output, _ = convert(case.model(), "--scheme", "nf4")
    save_file({"w": np.ascontiguousarray(case.constants["w"].T)}, tmp_path / "w.safetensors")
    fewbits("quantize", tmp_path / "w.safetensors", "-o", tmp_path / "nf4.safetensors")
    own = load_file(tmp_path / "nf4.safetensors")
    codes, absmax = map(numpy_helper.to_array, onnx.load(output).graph.initializer)
    assert np.array_equal(codes, own["w"]) and np.array_equal(absmax, own["w.absmax"])


def annotated():
    """A model with all that a converter could lose."""
    case = product(64, 40)
    case.nodes += [node("Scale", ["y", "z"], ["scaled"], domain="own", doc_string="a note")]
    case.constants |= {"z": weights(40, 40), "halves": weights(600, dtype=np.float16).astype(np.float64)}
    case.outputs = {"scaled": 3}
    model = case.model()
    big = node("Constant", [], ["one"], value=numpy_helper.from_array(np.ones((40, 40), "f")))
    body = [big, node("Mul", ["b", "one"], ["c"]), node("MatMul", ["a", "c"], ["d"])]
    model.functions.append(
        onnx.helper.make_function("own", "Scale", ["a", "b"], ["d"], body, model.opset_import)
    )
    model.opset_import.append(onnx.helper.make_opsetid("own", 1))
    model.graph.initializer.append(
        onnx.helper.make_tensor("counts", onnx.TensorProto.INT64, [900], range(900))
    )
    model.doc_string, model.model_version = "What it is", 3
    onnx.helper.set_model_props(model, {"labels": "a,b"})
    # Field 999, which no release of ONNX has.
    return case, onnx.ModelProto.FromString(model.SerializeToString() + b"\xba\x3e\x03new")


@pytest.mark.parametrize("external", [{}, {"location": "weights.bin"}, {"all_tensors_to_one_file": False}])
def test_all_else_stays_as_it_was(convert, external):
    _, model = annotated()
    saving = {"save_as_external_data": True, "size_threshold": 0, **external} if external else {}
    _, output, _ = convert(onnx.ModelProto.FromString(model.SerializeToString()), "--keep", "*", **saving)
    assert onnx.load(output) == model


def test_what_is_left_alone_has_its_reason(convert):
    case, model = annotated()
    source, output, report = convert(model)
    reasons = {tensor["name"]: tensor["kept"] for tensor in report["tensors"]}
    assert (reasons["w"], reasons["z"], reasons["counts"]) == (None, "used by Scale", "not a matrix")
    assert "part of a function" in reasons.values() and "used by Scale" in str(report["warnings"])
    changed = onnx.load(output)
    assert changed.functions == model.functions and changed.metadata_props == model.metadata_props
    assert changed.opset_import[:2] == model.opset_import and changed.ir_version == model.ir_version
    assert b"\xba\x3e\x03new" in output.read_bytes()
    assert decibels(*(session(path).run(None, case.inputs)[0] for path in (source, output))) > 35


def test_a_copy_that_differs_in_one_value_is_noticed(convert):
    case = tied("transposed copy")
    case.constants["copy"][17, 123] *= 1.5
    with pytest.raises(RuntimeError, match="looked like a copy"):
        convert(case.model())
    *_, report = convert(case.model(), "--set", "copy=nbits8")
    assert all(tensor["scheme"] for tensor in report["tensors"])


def test_a_model_in_several_files_loads(convert):
    names = [f"w{number}" for number in range(5)]
    nodes = [node("MatMul", [f"x{number}", name], [f"x{number + 1}"]) for number, name in enumerate(names)]
    case = Case(nodes, {name: weights(128, 128) for name in names}, {"x0": activations(2, 128)}, {"x5": 2})
    _, output, _ = convert(case.model())
    [whole] = session(output).run(None, case.inputs)
    _, output, report = convert(case.model(), "--split-size", "40kB")
    sizes = {file["name"]: file["size"] for file in report["files"]}
    assert list(sizes) == ["small.onnx", "small.onnx_data", "small.onnx_data_1", "small.onnx_data_2"]
    assert all(output.with_name(name).stat().st_size == size <= 40_000 for name, size in sizes.items())
    assert np.array_equal(session(output).run(None, case.inputs)[0], whole)


@pytest.mark.parametrize(
    "scheme, most_bytes, least_cosine",
    [("nbits8", 17.6e6, 0.998), ("nbits4", 12.8e6, 0.976), ("nf4", 12.6e6, 0.97), ("int8", 17.5e6, 0.99)],
)
def test_minilm_stays_close(fewbits, real, tmp_path, scheme, most_bytes, least_cosine):
    folder, output = real / "Xenova/all-MiniLM-L6-v2", tmp_path / "model.onnx"
    assert fewbits("quantize", folder, "-o", output, "--scheme", scheme)["outputBytes"] <= most_bytes
    session(output)
    mean = cosines(
        *(embed(folder, path, sentences()) for path in (folder / "onnx/model.onnx", output))
    ).mean()
    print(f"{scheme}: {mean:.4f}")
    assert mean >= least_cosine


@pytest.mark.slow
def test_a_decoder_has_its_tied_head_once(fewbits, real, tmp_path):
    folder, output = real / "exported/distilgpt2", tmp_path / "model.onnx"
    report = fewbits("quantize", folder, "-o", output)
    assert [tensor["shape"] for tensor in report["tensors"] if "stored once" in str(tensor["kept"])] == [
        [768, 50257]
    ]
    assert report["outputBytes"] < 0.18 * report["inputBytes"]

    ids = np.array([[464, 3139, 286, 4881, 318, 257, 1748, 326]])
    inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "position_ids": np.arange(8)[None]}
    ours = session(output)
    inputs |= {slot.name: np.zeros((1, 12, 0, 64), "f") for slot in ours.get_inputs()[3:]}
    source = onnxruntime.InferenceSession(folder / "onnx/model.onnx")
    expected, actual = (
        np.exp(x - x.max(-1, keepdims=True)) for x in (s.run(None, inputs)[0] for s in (source, ours))
    )
    expected, actual = (x / x.sum(-1, keepdims=True) for x in (expected, actual))
    assert np.sum(expected * np.log(expected / actual), axis=-1).mean() < 0.02


def spectrogram(sound):
    frames = np.lib.stride_tricks.sliding_window_view(sound.ravel(), 1024)[::256]
    return np.abs(np.fft.rfft(frames * np.hanning(1024)))


def test_a_voice_of_convolutions_sounds_the_same(fewbits, real, tmp_path):
    source = real / "rhasspy/piper-voices/en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
    report = fewbits("quantize", source, "-o", tmp_path / "voice.onnx", "--report")
    assert report["outputBytes"] < 0.3 * report["inputBytes"]

    symbols = json.loads(source.with_suffix(".onnx.json").read_text())["phoneme_id_map"]
    ids = np.array(
        [[number for symbol in "^həlˈoʊ, ðɪs ɪz ɐ smˈɔːl vˈɔɪs.$" for number in (*symbols[symbol], 0)]]
    )
    # Without its noise, the model says a text in one way.
    inputs = {"input": ids, "input_lengths": np.array([ids.shape[1]]), "scales": np.array([0, 1, 0], "f")}
    [expected], [actual] = (session(path).run(None, inputs) for path in (source, tmp_path / "voice.onnx"))
    assert actual.size == pytest.approx(expected.size, rel=0.05)

    # A phoneme lasts whole frames, and one more shifts all that follows. So ours gets the source's durations.
    original, ours = onnx.load(source), onnx.load(tmp_path / "voice.onnx")
    [rounding] = [each for each in ours.graph.node if each.op_type == "Ceil"]
    original.graph.output.add().name = rounding.output[0]
    _, durations = onnxruntime.InferenceSession(original.SerializeToString()).run(None, inputs)
    rounding.CopyFrom(node("Constant", [], list(rounding.output), value=numpy_helper.from_array(durations)))
    [actual] = onnxruntime.InferenceSession(ours.SerializeToString()).run(None, inputs)
    heard = decibels(spectrogram(expected), spectrogram(actual))
    share = report["outputBytes"] / report["inputBytes"]
    print(f"{share:.1%}; weights {report['error']['snrDb']:.1f} dB; spectrogram {heard:.1f} dB")
    assert heard > 20
