"""A tiny random model of each family, in each form in which people have it."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pydoc_data.topics import topics

import llama
import numpy as np
import reports
import tiny
import torch
import transformers
from safetensors.torch import load_file, save_file

# It has over 100 tokens, and so outruns every window and every original context here.
PROMPT = " ".join(topics["types"].split()[:50])
HIDDEN, INNER, EXPERTS = 64, 96, 12

# Eight layers are enough for each rule of the presets.
SIZES = {
    "vocab_size": tiny.VOCABULARY,
    "hidden_size": HIDDEN,
    "intermediate_size": INNER,
    "num_hidden_layers": 8,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "max_position_embeddings": 512,
    "bos_token_id": None,
    "eos_token_id": None,
    "pad_token_id": None,
}


@dataclass(frozen=True)
class Variant:
    model_class: str
    tokenizer: str
    settings: dict = field(default_factory=dict)
    # Of the logits' norm. It is higher with GELU, which llama.cpp looks up in a table of 16 bits.
    tolerance: float = 1e-4
    # The settings of a vision model, inside which `settings` are those of the text part.
    whole: dict | None = None
    # Changes the saved folder into another form of the same model.
    edit: Callable | None = None

    def but(self, edit=None, **settings):
        return replace(self, settings=self.settings | settings, edit=edit or self.edit)

    def inside(self, model_class, edit=None, **whole):
        return replace(self, model_class=model_class, whole=whole, edit=edit)

    def save(self, folder):
        model_class = getattr(transformers, self.model_class)
        settings = {key: value for key, value in (SIZES | self.settings).items() if value is not ...}
        settings = settings if self.whole is None else {"text_config": settings, **self.whole}
        torch.manual_seed(0)
        # A config changes what it is given.
        config = model_class.config_class(**json.loads(json.dumps(settings)))
        # Only this attention applies Gemma 2's cap.
        model = model_class._from_config(config, attn_implementation="eager").eval()
        for name, tensor in model.state_dict().items():
            if tensor.is_floating_point():
                tensor.add_(torch.randn_like(tensor) * 0.1)
            if name.endswith(("A_log", "dt_bias")):
                # As they start, a delta net forgets within a token or two.
                tensor.normal_(-1, 1)
            if name.endswith("k_norm.weight") and self.model_class.startswith("Gemma4"):
                # Its attention has no scale but this one, and a sharp attention magnifies every rounding.
                tensor.mul_(0.4)
        model.save_pretrained(folder)
        tiny.save_tokenizer(self.tokenizer, folder)
        reports.change(folder, "tokenizer_config.json", chat_template=reports.CHATML)
        return model


def run(file, *options):
    """The prompt's tokens, and the logits after the last, or with `--embedding` the pooled vector."""
    folder = file.with_suffix("")
    exact = ["--flash-attn", "off", "--cache-type-k", "f32", "--cache-type-v", "f32", "--ctx-size", 256]
    output = ["--save-logits", "--logits-output-dir", folder]
    llama.tool("debug", "-m", file, "-p", PROMPT, "-t", 1, "--no-warmup", *exact, *output, *options)
    [tokens] = folder.glob("*-tokens.bin")
    return np.fromfile(tokens, np.int32), np.fromfile(str(tokens).replace("-tokens.bin", ".bin"), np.float32)


def logits(model, tokens):
    with torch.no_grad():
        return model(input_ids=torch.tensor(tokens)[None].long()).logits[0, -1].numpy()


def distance(ours, expected):
    return float(np.linalg.norm(ours - expected) / np.linalg.norm(expected))


def configured(without="", **keys):
    """An edit of the text part's config."""

    def edit(folder):
        config = reports.read(folder, "config.json")
        text = config.get("text_config", config)
        for key in without.split():
            del text[key]
        text |= keys
        reports.write(folder, "config.json", config)

    return edit


def renamed(*replacements):
    def rename(name):
        for old, new in replacements:
            if name.startswith(old):
                return new + name.removeprefix(old)
        return name

    return lambda folder: reports.change_tensors(folder, lambda all: {rename(n): t for n, t in all.items()})


def both(*edits):
    return lambda folder: [edit(folder) for edit in edits]


def sharded(folder):
    """No shard has all experts of a layer, nor all matrices of an expert."""
    tensors = load_file(folder / "model.safetensors")
    (folder / "model.safetensors").unlink()
    files = {name: f"model-0000{index % 4 + 1}-of-00004.safetensors" for index, name in enumerate(tensors)}
    for file in set(files.values()):
        save_file({name: tensors[name] for name in files if files[name] == file}, folder / file)
    reports.write(folder, "model.safetensors.index.json", {"metadata": {}, "weight_map": files})


def stacked(transposed=False, names=("gate_proj", "up_proj", "down_proj")):
    """Experts as transformers 5 holds them, whichever way it has saved them."""

    def stack(tensors):
        for start in {name.split(".experts.")[0] + ".experts." for name in tensors if ".experts.0." in name}:
            count = sum(name.startswith(start) for name in tensors) // 3
            gate, up, down = (
                torch.stack([tensors.pop(f"{start}{number}.{name}.weight") for number in range(count)])
                for name in names
            )
            tensors |= {start + "gate_up_proj": torch.cat([gate, up], 1), start + "down_proj": down}
        return {
            name: t.mT.contiguous() if transposed and ".experts." in name else t
            for name, t in tensors.items()
        }

    return lambda folder: reports.change_tensors(folder, stack)


def unstacked(folder):
    def unstack(tensors):
        for name in [name for name in tensors if name.endswith(".experts.gate_up_proj")]:
            start = name.removesuffix("gate_up_proj")
            stacks = [*tensors.pop(name).chunk(2, 1), tensors.pop(start + "down_proj")]
            for role, stack in zip(("gate", "up", "down"), stacks, strict=True):
                tensors |= {
                    f"{start}{number}.{role}_proj.weight": t.clone() for number, t in enumerate(stack)
                }
        return tensors

    reports.change_tensors(folder, unstack)


def with_drafter(folder):
    reports.change_tensors(folder, lambda all: all | {"mtp.fc.weight": torch.ones(HIDDEN, 2 * HIDDEN)})
    configured(mtp_num_hidden_layers=1)(folder)


def flattened(folder):
    """Qwen2-VL and Qwen2.5-VL as they were published."""
    config = reports.read(folder, "config.json")
    text = config.pop("text_config")
    rope = text.pop("rope_parameters")
    old = {"rope_theta": rope["rope_theta"], "rope_scaling": {"type": "mrope", "mrope_section": [2, 3, 3]}}
    reports.write(folder, "config.json", text | config | old)


def rope(theta=500.0, **keys):
    return {"rope_parameters": {"rope_type": "default", "rope_theta": theta, **keys}}


YARN = {"rope_type": "yarn", "factor": 16.0, "original_max_position_embeddings": 32}
WINDOW = {"sliding_window": 8}
WIDE_HEADS = {"head_dim": 32}
MIXTURE = {"num_experts": EXPERTS, "num_experts_per_tok": 3, "moe_intermediate_size": 32 * 5}
SHARED_EXPERT = {"shared_expert_intermediate_size": 32}
TIED = {"tie_word_embeddings": True}

SCALES = {
    "attention_multiplier": 0.1,
    "embedding_multiplier": 3,
    "residual_multiplier": 0.6,
    "logits_scaling": 2,
}
ATTENTION_ONLY = {
    "layer_types": ["attention"] * 8,
    "num_local_experts": 0,
    "num_experts_per_tok": 0,
    "shared_intermediate_size": 160,
    "mamba_n_heads": 4,
    "position_embedding_type": "rope",
}
GRANITE4 = Variant("GraniteMoeHybridForCausalLM", "smaug-bpe", SCALES | ATTENTION_ONLY | TIED)

DELTA_NET = {
    "linear_num_key_heads": 2,
    "linear_num_value_heads": 6,
    "linear_key_head_dim": 16,
    "linear_value_head_dim": 16,
    **rope(partial_rotary_factor=0.5, mrope_section=[3, 3, 2], mrope_interleaved=True),
}
QWEN35 = Variant("Qwen3_5ForCausalLM", "qwen35", DELTA_NET | WIDE_HEADS)
QWEN35_MOE = replace(QWEN35, model_class="Qwen3_5MoeForCausalLM").but(
    **MIXTURE, **SHARED_EXPERT, intermediate_size=...
)
QWEN3_MOE = Variant("Qwen3MoeForCausalLM", "qwen2", MIXTURE | WIDE_HEADS | {"norm_topk_prob": True})
MIXTRAL = Variant("MixtralForCausalLM", "sentencepiece", {"num_local_experts": 8})

TOWER = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
QWEN_TOWER = {
    "depth": 1,
    "hidden_size": 32,
    "intermediate_size": 32,
    "num_heads": 2,
    "out_hidden_size": HIDDEN,
}
QWEN3_TOWER = QWEN_TOWER | {"num_position_embeddings": 16, "deepstack_visual_indexes": [0]}
# llama.cpp's qwen2vl has no epsilon in its norms, which with the usual one makes an error of 8e-4.
QWEN2_VL = Variant("", "qwen2", rope(mrope_section=[2, 3, 3]) | {"rms_norm_eps": 1e-12})
QWEN3_VL = Variant("", "qwen2", WIDE_HEADS | rope(mrope_section=[8, 4, 4], mrope_interleaved=True))
QWEN3_VL_MOE = QWEN3_VL.but(**MIXTURE).inside("Qwen3VLMoeForConditionalGeneration", vision_config=QWEN3_TOWER)

GEMMA = WINDOW | WIDE_HEADS | {"query_pre_attn_scalar": 32}
GEMMA3_ROPE = {
    "sliding_attention": {"rope_type": "default", "rope_theta": 100.0},
    "full_attention": {"rope_type": "linear", "rope_theta": 500.0, "factor": 4.0},
}
GEMMA3 = Variant("Gemma3ForCausalLM", "gemma3", GEMMA | {"rope_parameters": GEMMA3_ROPE}, 9e-4)
GEMMA3_AS_PUBLISHED = configured(
    "rope_parameters layer_types hidden_activation rms_norm_eps",
    rope_theta=500,
    rope_local_base_freq=100,
    rope_scaling={"rope_type": "linear", "factor": 4.0},
)
GEMMA4_LAYERS = {
    "layer_types": ["sliding_attention", "full_attention"] * 4,
    "head_dim": 16,
    "global_head_dim": 32,
}
GEMMA4 = Variant(
    "Gemma4ForCausalLM",
    "gemma4",
    WINDOW | GEMMA4_LAYERS | {"hidden_size_per_layer_input": 0, "pad_token_id": 0},
    6e-3,
)
GEMMA4_LARGE = GEMMA4.but(attention_k_eq_v=True, num_global_key_value_heads=1, final_logit_softcapping=3.0)
GEMMA4_E = GEMMA4.but(
    hidden_size_per_layer_input=32,
    vocab_size_per_layer_input=tiny.VOCABULARY,
    num_kv_shared_layers=4,
    use_double_wide_mlp=True,
)
# Over eight layers, the error of GELU would tip a close choice between experts. So there all are chosen.
GEMMA4_MOE = GEMMA4.but(
    enable_moe_block=True, num_experts=EXPERTS, top_k_experts=EXPERTS, moe_intermediate_size=160
)
TWO_LAYERS = {"num_hidden_layers": 2, "layer_types": ["sliding_attention", "full_attention"]}
GEMMA4_UNIFIED = replace(GEMMA4_LARGE, tolerance=3e-3).but(hidden_size_per_layer_input=...)

MINISTRAL = Variant(
    "Ministral3ForCausalLM",
    "tekken",
    WIDE_HEADS
    | rope(**YARN, beta_fast=16.0, beta_slow=2.0, mscale=1.0, mscale_all_dim=1.0, llama_4_scaling_beta=0.3),
)
PIXTRAL = {"vision_config": TOWER | {"model_type": "pixtral", "head_dim": 16}, "tie_word_embeddings": False}


def long_rope(pairs, **keys):
    factors = {
        "short_factor": [1 + i / 10 for i in range(pairs)],
        "long_factor": [2 + i for i in range(pairs)],
    }
    return {"original_max_position_embeddings": 32, **rope(rope_type="longrope", **factors, **keys)}


LFM2 = Variant("Lfm2ForCausalLM", "llama-bpe", {"full_attn_idxs": [2, 3, 6], "block_multiple_of": 32})
OLMO3_ROPE = {
    "sliding_attention": rope()["rope_parameters"],
    "full_attention": rope(**YARN)["rope_parameters"],
}
OLMO3 = Variant("Olmo3ForCausalLM", "smaug-bpe", WINDOW | {"rope_parameters": OLMO3_ROPE})

DECODERS = {
    "granite": Variant("GraniteForCausalLM", "smollm", SCALES | {"attention_bias": True}),
    "granite4": GRANITE4,
    "granite4-published": GRANITE4.but(configured("rope_parameters", layer_types=["attention"] * 8)),
    "granite4-no-positions": GRANITE4.but(position_embedding_type="nope"),
    "qwen35": QWEN35,
    "qwen35-drafter": QWEN35.but(with_drafter, **TIED),
    "qwen35-vision": QWEN35.inside(
        "Qwen3_5ForConditionalGeneration", with_drafter, vision_config=QWEN3_TOWER
    ),
    "qwen35-moe": QWEN35_MOE,
    "qwen35-moe-vision": QWEN35_MOE.inside(
        "Qwen3_5MoeForConditionalGeneration", stacked(), vision_config=QWEN3_TOWER
    ),
    "qwen2-moe": Variant("Qwen2MoeForCausalLM", "qwen2", MIXTURE | SHARED_EXPERT),
    "qwen2-moe-tied": Variant("Qwen2MoeForCausalLM", "qwen2", MIXTURE | SHARED_EXPERT | TIED),
    "qwen3-moe": QWEN3_MOE,
    "qwen3-moe-sharded": QWEN3_MOE.but(both(sharded, configured("num_local_experts", num_experts=EXPERTS))),
    "qwen3-moe-stacked": QWEN3_MOE.but(stacked()),
    # At this width no K type falls back to the Q8_0 that its attention gets.
    "mixtral": MIXTRAL.but(hidden_size=256),
    "mixtral-stacked": MIXTRAL.but(stacked(names=("w1", "w3", "w2")), num_local_experts=EXPERTS),
    "qwen2-vl": QWEN2_VL.inside(
        "Qwen2VLForConditionalGeneration",
        vision_config={"depth": 1, "embed_dim": 32, "num_heads": 2, "hidden_size": 64},
    ),
    "qwen25-vl": QWEN2_VL.inside("Qwen2_5_VLForConditionalGeneration", vision_config=QWEN_TOWER),
    "qwen25-vl-published": QWEN2_VL.inside(
        "Qwen2_5_VLForConditionalGeneration", flattened, vision_config=QWEN_TOWER
    ),
    "qwen3-vl": QWEN3_VL.inside("Qwen3VLForConditionalGeneration", vision_config=QWEN3_TOWER),
    "qwen3-vl-moe": QWEN3_VL_MOE,
    "qwen3-vl-moe-published": QWEN3_VL_MOE.but(stacked(transposed=True)),
    "gemma2": Variant(
        "Gemma2ForCausalLM",
        "gemma3",
        GEMMA | {"attn_logit_softcapping": 2.0, "final_logit_softcapping": 3.0},
        9e-4,
    ),
    "gemma3": GEMMA3,
    "gemma3-published": GEMMA3.but(GEMMA3_AS_PUBLISHED),
    "gemma3-other-period": GEMMA3.but(layer_types=["sliding_attention", "full_attention"] * 4),
    "gemma3-vision": GEMMA3.inside(
        "Gemma3ForConditionalGeneration", vision_config=TOWER | {"image_size": 32}, mm_tokens_per_image=4
    ),
    "gemma4": GEMMA4_LARGE,
    "gemma4-published": GEMMA4_LARGE.but(
        configured("per_layer_config", global_head_dim=32, num_global_key_value_heads=1)
    ),
    "gemma4-e": GEMMA4_E,
    "gemma4-moe": GEMMA4_MOE.but(stacked()),
    "gemma4-moe-unstacked": GEMMA4_MOE.but(unstacked, **TWO_LAYERS, top_k_experts=3),
    "gemma4-vision": GEMMA4_E.inside(
        "Gemma4ForConditionalGeneration",
        vision_config=TOWER | {"num_key_value_heads": 2, "head_dim": 16, "position_embedding_size": 16},
        audio_config=TOWER | {"subsampling_conv_channels": [8, 4], "output_proj_dims": 32},
    ),
    "gemma4-unified": GEMMA4_UNIFIED.inside(
        "Gemma4UnifiedForConditionalGeneration",
        vision_config={"mm_embed_dim": 32, "mm_posemb_size": 16, "output_proj_dims": 32, "patch_size": 4},
        audio_config={"audio_embed_dim": 32},
    ),
    "ministral3": MINISTRAL,
    "ministral3-vision": MINISTRAL.but(model_type="ministral3").inside(
        "Mistral3ForConditionalGeneration", **PIXTRAL
    ),
    "mistral3-vision": Variant("", "tekken", WIDE_HEADS | {"sliding_window": None}).inside(
        "Mistral3ForConditionalGeneration", **PIXTRAL
    ),
    "phi3": Variant("Phi3ForCausalLM", "phi3"),
    "phi3-long": Variant("Phi3ForCausalLM", "phi3", long_rope(8)),
    "phi4-mini": Variant("Phi3ForCausalLM", "gpt-4o", long_rope(6, partial_rotary_factor=0.75) | TIED),
    "olmo2": Variant("Olmo2ForCausalLM", "smaug-bpe"),
    "olmo3": OLMO3,
    "olmo3-published": Variant(
        "Olmo3ForCausalLM", "smaug-bpe", WINDOW | {"rope_theta": 500000, "rope_scaling": YARN}
    ).but(configured("rope_parameters", rope_theta=500000, rope_scaling=YARN)),
    "lfm2": LFM2,
    "lfm2-published": LFM2.but(configured("layer_types", full_attn_idxs=[2, 3, 6], block_ff_dim=INNER)),
}

ENCODER = {"num_key_value_heads": ..., "pad_token_id": 1}
BERT = Variant("BertModel", "wordpiece", ENCODER, 4.5e-4)
XLM_R = Variant("XLMRobertaModel", "unigram", ENCODER | {"type_vocab_size": 1}, 4.5e-4)
ENCODERS = {
    "bert": BERT,
    "bert-pretrained": replace(BERT, model_class="BertForPreTraining"),
    "bert-unigram": replace(BERT, tokenizer="unigram"),
    "xlm-r": XLM_R,
    "xlm-r-masked": replace(XLM_R, model_class="XLMRobertaForMaskedLM"),
    "roberta": replace(XLM_R, model_class="RobertaModel", tokenizer="gpt-2").but(
        pad_token_id=1023, max_position_embeddings=1536
    ),
}
CLASSIFIERS = {
    "bert-classifier": replace(BERT, model_class="BertForSequenceClassification").but(num_labels=12),
    "xlm-r-reranker": replace(XLM_R, model_class="XLMRobertaForSequenceClassification").but(num_labels=1),
}
ALL = DECODERS | ENCODERS | CLASSIFIERS
