"""`export.py MODEL FOLDER` exports a decoder with its cache to ONNX, in the layout of transformers.js.

As most exports do, it has a tied head as a transposed copy of the token embedding.
"""

import shutil
import sys
import warnings
from pathlib import Path

import torch
import transformers


class WithCache(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, model: transformers.PreTrainedModel) -> None:
        super().__init__()
        self.model = model

    def forward(
        self, ids: torch.Tensor, mask: torch.Tensor, positions: torch.Tensor, *past: torch.Tensor
    ) -> tuple[torch.Tensor, ...]:
        cache = transformers.DynamicCache()
        for layer in range(len(past) // 2):
            cache.update(past[2 * layer], past[2 * layer + 1], layer)
        # A whole mask, because the one that transformers makes cannot be traced.
        is_seen = torch.arange(mask.shape[1])[None, None, :] <= positions[:, :, None]
        scores = torch.where(is_seen & (mask[:, None, :] > 0), 0.0, -1e30)[:, None]
        logits = self.model(ids, attention_mask=scores, position_ids=positions, past_key_values=cache).logits
        return logits, *(tensor for layer in cache.layers for tensor in (layer.keys, layer.values))


def export(source: Path, folder: Path) -> None:
    model = transformers.AutoModelForCausalLM.from_pretrained(
        source, dtype=torch.float32, attn_implementation="eager"
    )
    config = model.config
    heads = getattr(config, "num_key_value_heads", config.num_attention_heads)
    slots = [f"{layer}.{kind}" for layer in range(config.num_hidden_layers) for kind in ("key", "value")]
    past = [torch.zeros(1, heads, 2, config.hidden_size // config.num_attention_heads) for _ in slots]
    inputs = ["input_ids", "attention_mask", "position_ids", *(f"past_key_values.{slot}" for slot in slots)]
    outputs = ["logits", *(f"present.{slot}" for slot in slots)]
    axes = {name: {0: "batch_size", 1: "sequence_length"} for name in ("input_ids", "position_ids", "logits")}
    axes["attention_mask"] = {0: "batch_size", 1: "total_length"}
    axes |= {name: {0: "batch_size", 2: "past_sequence_length"} for name in inputs[3:]}
    axes |= {name: {0: "batch_size", 2: "total_length"} for name in outputs[1:]}

    (folder / "onnx").mkdir(parents=True, exist_ok=True)
    torch.onnx.export(
        WithCache(model).eval(),
        (torch.tensor([[5, 6, 7]]), torch.ones(1, 5, dtype=torch.long), torch.tensor([[2, 3, 4]]), *past),
        folder / "onnx/model.onnx",
        input_names=inputs,
        output_names=outputs,
        dynamic_axes=axes,
        opset_version=17,
        dynamo=False,
    )
    for path in source.glob("*.json"):
        shutil.copy(path, folder)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    export(Path(sys.argv[1]), Path(sys.argv[2]))
