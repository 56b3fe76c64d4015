"""Quantized checkpoints as PyTorch and bitsandbytes save them."""

import os
import subprocess

import pytest
import tiny
import torch
import transformers
from safetensors.torch import load_file, save_file


@pytest.mark.parametrize("name", ["e4m3fn", "e5m2", "e4m3fnuz", "e5m2fnuz"])
def test_every_fp8_code_has_the_value_that_pytorch_gives(fewbits, tmp_path, name):
    codes = (torch.arange(200 * 300) % 256).to(torch.uint8).view(getattr(torch, f"float8_{name}"))
    weight, scales = codes.reshape(200, 300), torch.rand(2, 3, generator=torch.manual_seed(0))
    save_file({"a.weight": weight, "a.weight_scale_inv": scales}, tmp_path / "fp8.safetensors")
    fewbits("dequantize", tmp_path / "fp8.safetensors", "-o", tmp_path / "f32.safetensors")
    expected = weight.float() * scales.repeat_interleave(128, 0).repeat_interleave(128, 1)[:200, :300]
    actual = load_file(tmp_path / "f32.safetensors")
    torch.testing.assert_close(actual, {"a.weight": expected}, rtol=0, atol=0, equal_nan=True)


@pytest.mark.parametrize("bits", [4, 8])
def test_a_checkpoint_of_bitsandbytes_is_named(tmp_path, bits):
    model_class = tiny.save_model(tmp_path / "plain", "LlamaForCausalLM")
    config = transformers.BitsAndBytesConfig(**{f"load_in_{bits}bit": True})
    model = model_class.from_pretrained(tmp_path / "plain", device_map="cpu", quantization_config=config)
    model.save_pretrained(tmp_path / "coded")
    assert "quantized already, with bitsandbytes" in refusal(tmp_path / "coded")


@pytest.mark.parametrize("zipped", [False, True])
def test_a_pickle_is_named(tmp_path, zipped):
    torch.save({"w": torch.ones(4, 64)}, tmp_path / "weights", _use_new_zipfile_serialization=zipped)
    assert "save_pretrained" in refusal(tmp_path / "weights")


def refusal(source):
    call = [os.environ["FEWBITS"], "quantize", source, "--dry-run"]
    outcome = subprocess.run(call, capture_output=True, text=True, check=False)
    assert outcome.returncode == 1
    return outcome.stderr
