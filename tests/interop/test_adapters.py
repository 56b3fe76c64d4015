"""A merged file must be the model that PEFT runs without merging."""

import copy
import shutil
from functools import cache

import bitsandbytes
import families
import gguf
import peft
import pytest
import tiny
import torch
import transformers
from families import DECODERS, TIED, Variant, distance, logits, run
from pace import slow_unless
from safetensors.torch import load_file

TOLERANCE = 1e-3
THREE_LAYERS = {"num_hidden_layers": 3}
LLAMA = Variant("LlamaForCausalLM", "llama-bpe", THREE_LAYERS | {"attention_bias": True, "mlp_bias": True})
GPT2_SIZES = {"n_inner": families.INNER, "intermediate_size": ..., "num_key_value_heads": ...}
BASES = {
    "llama": LLAMA,
    "tied": LLAMA.but(**TIED),
    # As it was published, without `transformer.`.
    "gpt2": Variant("GPT2LMHeadModel", "gpt-2", THREE_LAYERS | GPT2_SIZES).but(
        families.renamed(("transformer.", ""))
    ),
    "qwen35": DECODERS["qwen35"].but(num_hidden_layers=4),
    "gemma3": DECODERS["gemma3"].but(**families.TWO_LAYERS),
    "gemma3-vision": DECODERS["gemma3-vision"].but(**families.TWO_LAYERS),
    "granite4": DECODERS["granite4"],
    "moe": DECODERS["qwen3-moe"].but(**THREE_LAYERS),
    "moe-stacked": DECODERS["qwen3-moe-stacked"].but(**THREE_LAYERS),
    "mixtral": families.MIXTRAL.but(**THREE_LAYERS),
}
EVERY = "llama tied gpt2 qwen35 gemma3 moe"
# They stand for each family's own names.
EMBEDDING, HEAD, SOME, NORM = "embedding", "lm_head", "some", "norm"
STACKS = ["mlp.experts.gate_up_proj", "mlp.experts.down_proj"]
TOKENS = {"trainable_token_indices": list(range(400, 30, -3))}

KINDS = {
    "plain": (f"{EVERY} gemma3-vision granite4", {"target_modules": "all-linear"}),
    "rslora": (EVERY, {"use_rslora": True}),
    "patterns": (EVERY, {"rank_pattern": {r"1\..*": 2}, "alpha_pattern": {r"1\..*": 3, r"[12]\..*": 20}}),
    "dora": (EVERY, {"use_dora": True}),
    "lora-bias": ("llama gpt2", {"lora_bias": True}),
    "biases": ("llama gpt2", {"bias": "all"}),
    "embedding": (EVERY, {"target_modules": [SOME, EMBEDDING]}),
    "embedding-dora": (
        "llama tied gpt2 gemma3",
        {"target_modules": [SOME, EMBEDDING, HEAD], "use_dora": True},
    ),
    "head": (EVERY, {"target_modules": [SOME, HEAD]}),
    "both-tied": (
        "tied gpt2 gemma3",
        {"target_modules": [SOME, EMBEDDING, HEAD], "ensure_weight_tying": True},
    ),
    "saved": (EVERY, {"modules_to_save": [EMBEDDING, HEAD, NORM]}),
    "saved-embedding": ("tied gpt2 gemma3", {"modules_to_save": [EMBEDDING]}),
    "saved-head": ("tied gpt2 gemma3", {"modules_to_save": [HEAD]}),
    "saved-tied": ("tied gpt2 gemma3", {"modules_to_save": [EMBEDDING], "ensure_weight_tying": True}),
    "tokens": (EVERY, TOKENS),
    "tokens-by-module": (
        "llama",
        {"trainable_token_indices": {"embed_tokens": [5, 3], "lm_head": [9, 700, 1]}},
    ),
    "experts": ("moe moe-stacked mixtral", {"target_parameters": STACKS}),
    "experts-down": ("moe moe-stacked", {"target_parameters": STACKS[1:]}),
    "experts-by-old-names": ("moe", {"target_modules": ["q_proj", "gate_proj", "up_proj", "down_proj"]}),
    "router": (
        "moe mixtral",
        {"target_parameters": ["mlp.gate.weight"], "alpha_pattern": {"gate.weight": 30}},
    ),
}
STAYS_TIED = [
    "plain",
    "rslora",
    "patterns",
    "dora",
    "lora-bias",
    "biases",
    "both-tied",
    "saved-tied",
    "tokens",
]


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    @cache
    def base(name):
        folder = tmp_path_factory.mktemp(name)
        model = BASES[name].save(folder)
        if BASES[name].edit:
            BASES[name].edit(folder)
        return folder, model

    return base


def trained(model, **options):
    """PEFT's model, with noise in all that training would change."""
    is_gpt2 = model.config.model_type == "gpt2"
    own = {EMBEDDING: ["wte"], SOME: ["c_attn", "c_proj"], NORM: ["ln_f"]}
    own = (
        own
        if is_gpt2
        else {EMBEDDING: ["embed_tokens"], SOME: ["q_proj", "k_proj", "o_proj"], NORM: ["input_layernorm"]}
    )
    options = {"target_modules": [SOME]} | options
    for key in ("target_modules", "modules_to_save"):
        if isinstance(options.get(key), list):
            options[key] = [name for given in options[key] for name in own.get(given, [given])]
    torch.manual_seed(1)
    model = peft.get_peft_model(copy.deepcopy(model), peft.LoraConfig(r=4, lora_alpha=6, **options)).eval()
    for parameter in model.parameters():
        if parameter.requires_grad:
            parameter.data.add_(torch.randn_like(parameter) * 0.05)
    return model


def merged(fewbits, model, base_folder, folder):
    model.save_pretrained(folder / "adapter")
    fewbits(
        "quantize", folder / "adapter", "--base", base_folder, "-o", folder / "out.gguf", "--scheme", "f32"
    )
    return run(folder / "out.gguf")


def is_quick(kind, name):
    """Each kind runs on one base, and on one with a tied head if it is for such."""
    names = KINDS[kind][0].split()
    return name == ("tied" if "tied" in names else names[0]) or (kind, name) == ("dora", "gpt2")


def has_head(file):
    return any(tensor.name == "output.weight" for tensor in gguf.GGUFReader(file).tensors)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "kind, name", slow_unless(is_quick, [(kind, name) for kind in KINDS for name in KINDS[kind][0].split()])
)
def test_logits_are_those_of_the_live_adapter(fewbits, base, tmp_path, kind, name):
    folder, plain = base(name)
    model = trained(plain, **copy.deepcopy(KINDS[kind][1]))
    tokens, ours = merged(fewbits, model, folder, tmp_path)
    assert distance(ours, logits(model, tokens)) < TOLERANCE
    assert distance(ours, logits(plain, tokens)) > 10 * TOLERANCE
    # PEFT does not know `wte` for an embedding, and so ties nothing to it.
    stays_tied = kind in STAYS_TIED and (kind, name) != ("saved-tied", "gpt2")
    assert has_head(tmp_path / "out.gguf") != (plain.config.tie_word_embeddings and stays_tied)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", slow_unless(lambda name: name == "tied", ["llama", "tied", "gpt2"]))
@pytest.mark.parametrize(
    "options", [{}, {"modules_to_save": [EMBEDDING, HEAD]}, {"trainable_token_indices": [1024, 1025]}]
)
def test_added_tokens_come_from_the_adapter(fewbits, base, tmp_path, name, options):
    folder, plain = base(name)
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    tokenizer.add_tokens(
        [f"<new{number}>" for number in range(tiny.VOCABULARY + 1 - len(tokenizer))] + ["standard"]
    )
    grown = copy.deepcopy(plain)
    grown.resize_token_embeddings(len(tokenizer), mean_resizing=False)
    model = trained(grown, **options)
    model.save_pretrained(tmp_path / "adapter", save_embedding_layers=True)
    tokenizer.save_pretrained(tmp_path / "adapter")
    fewbits(
        "quantize", tmp_path / "adapter", "--base", folder, "-o", tmp_path / "out.gguf", "--scheme", "f32"
    )
    tokens, ours = run(tmp_path / "out.gguf")
    assert tiny.VOCABULARY + 1 in tokens
    assert distance(ours, logits(model, tokens)) < TOLERANCE

    # Its config must follow, for transformers to load it.
    fewbits(
        "quantize",
        tmp_path / "adapter",
        "--base",
        folder,
        "-o",
        tmp_path / "checkpoint",
        "--format",
        "transformers",
        "--keep",
        "*",
    )
    loaded = transformers.AutoModelForCausalLM.from_pretrained(tmp_path / "checkpoint", device_map="cpu")
    assert distance(logits(loaded, tokens), logits(model, tokens)) < TOLERANCE


QUANTIZATIONS = {
    "nf4": {"load_in_4bit": True, "bnb_4bit_quant_type": "nf4"},
    "nested": {"load_in_4bit": True, "bnb_4bit_quant_type": "nf4", "bnb_4bit_use_double_quant": True},
    "fp4 in floats": {"load_in_4bit": True, "bnb_4bit_quant_storage": torch.bfloat16},
    "int8": {"load_in_8bit": True},
}


def decoded(plain, folder, saved, quantization):
    """Has bitsandbytes save the model, and gives what that decodes to."""
    config = transformers.BitsAndBytesConfig(**QUANTIZATIONS[quantization])
    quantized = type(plain).from_pretrained(
        folder, quantization_config=config, device_map="cpu", dtype=torch.float32
    )
    shutil.copytree(folder, saved)
    quantized.save_pretrained(saved)
    model = copy.deepcopy(plain)
    for name, module in quantized.named_modules():
        if isinstance(module, bitsandbytes.nn.Linear4bit):
            # As one row: with AVX-512, bitsandbytes misreads a block that goes on in the next.
            state = module.weight.quant_state
            shape, state.shape = state.shape, torch.Size([1, state.shape.numel()])
            values = bitsandbytes.functional.dequantize_4bit(module.weight.data, state).reshape(shape)
        elif isinstance(module, bitsandbytes.nn.Linear8bitLt):
            values = module.weight.data * module.weight.SCB[:, None] / 127
        else:
            continue
        target = model.get_submodule(name)
        target.weight.data = values.float() if isinstance(target, torch.nn.Linear) else values.float().T
    return model


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "name, quantization",
    slow_unless(
        lambda name, _: name == "llama",
        [
            *((name, "nested") for name in EVERY.split()),
            *(("llama", kind) for kind in QUANTIZATIONS if kind != "nested"),
            ("gpt2", "int8"),
        ],
    ),
)
def test_a_quantized_base_is_merged_as_it_decodes(fewbits, base, tmp_path, name, quantization):
    folder, plain = base(name)
    decoded_base = decoded(plain, folder, tmp_path / "base", quantization)
    model = trained(decoded_base)
    tokens, ours = merged(fewbits, model, tmp_path / "base", tmp_path)
    assert distance(ours, logits(model, tokens)) < TOLERANCE
    assert distance(ours, logits(trained(plain), tokens)) > 5 * TOLERANCE

    fewbits("dequantize", tmp_path / "base", "-o", tmp_path / "plain.safetensors")
    restored, expected = load_file(tmp_path / "plain.safetensors"), decoded_base.state_dict()
    shared = restored.keys() & expected.keys()
    assert len(shared) > 20 and not any("absmax" in key or "SCB" in key for key in restored)
    assert all(torch.allclose(restored[key].float(), expected[key], rtol=1e-5, atol=1e-7) for key in shared)
