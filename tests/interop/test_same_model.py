"""The output must be the model that transformers makes of the source, by the word of whoever runs it."""

import llama
import pytest
import reports
import torch
import transformers
from reports import TEXT
from safetensors.torch import load_file, save_file
from server import llama_server
from test_checkpoints import TOKENS, load
from test_checkpoints import distance as distance_of_models
from test_logits import TOLERANCE, distance

EMBEDDING, HEAD = "model.embed_tokens.weight", "lm_head.weight"


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "source"


@pytest.fixture
def convert(fewbits, tmp_path):
    def convert(source, *warned_of, output="out.gguf", options=("--scheme", "f16")):
        """There must be one warning for each of `warned_of`."""
        warnings = fewbits("quantize", source, "-o", tmp_path / output, *options)["warnings"]
        assert len(warnings) == len(warned_of) and all(map(str.__contains__, warnings, warned_of)), warnings
        return tmp_path / output

    return convert


@pytest.fixture
def checkpoint(convert):
    return lambda source, *warned_of: convert(
        source, *warned_of, output="checkpoint", options=("--format", "transformers")
    )


@pytest.mark.parametrize("is_trained", [True, False])
def test_a_tied_head_is_kept_if_it_differs(folder, convert, checkpoint, is_trained):
    reports.save(folder, tie_word_embeddings=True)
    embedding = load_file(folder / "model.safetensors")[EMBEDDING]
    head = embedding + 0.05 * is_trained * torch.randn_like(embedding)
    reports.change_tensors(folder, lambda tensors: tensors | {HEAD: head})
    warned_of = ["both are kept"] * is_trained
    assert distance(convert(folder, *warned_of), folder) < TOLERANCE

    ours = checkpoint(folder, *warned_of)
    assert (HEAD in load_file(ours / "model.safetensors")) == is_trained
    model_class = transformers.AutoModelForCausalLM
    config = transformers.BitsAndBytesConfig(
        load_in_4bit=True, bnb_4bit_quant_type="nf4", bnb_4bit_compute_dtype=torch.float16
    )
    theirs = model_class.from_pretrained(folder, device_map="cpu", quantization_config=config)
    assert distance_of_models(load(model_class, ours), theirs) == 0


YARN = {"factor": 4.0, "original_max_position_embeddings": 256}
BANDS = {"rope_type": "llama3", "rope_theta": 500.0, "low_freq_factor": 1.0, "high_freq_factor": 4.0, **YARN}
CONFIGS = {
    "a stale quantization config": ({"quantization_config": {"quant_method": "bitsandbytes"}}, "in floats"),
    "dynamic rope": (
        {"rope_parameters": {"rope_type": "dynamic", "factor": 2.0, "rope_theta": 500.0}},
        "dynamic",
    ),
    "the base with the scaling": ({"rope_parameters": BANDS},),
    "a key that transformers ignores": (
        {"rope_parameters": {"rope_type": "yarn", "attn_factor": 0.878, **YARN}},
    ),
    "yarn without a factor": ({"rope_parameters": {"rope_type": "yarn", **YARN, "factor": None}},),
    "biases that are switched off": ({"attention_bias": False}, "ignores these biases"),
}


@pytest.mark.parametrize("name", CONFIGS)
def test_logits_match_under_an_unusual_config(folder, convert, name):
    keys, *warned_of = CONFIGS[name]
    reports.change(reports.save(folder, "LlamaForCausalLM", attention_bias=True), "config.json", **keys)
    file = convert(folder, *warned_of)
    # transformers would quantize the source by that config.
    config = reports.read(folder, "config.json")
    config.pop("quantization_config", None)
    reports.write(folder, "config.json", config)
    assert distance(file, folder) < TOLERANCE


def test_yarn_that_is_pasted_in_keeps_the_base(folder, convert):
    reports.save(folder, rope_parameters={"rope_type": "default", "rope_theta": 500.0})
    saved = reports.read(folder, "config.json")
    reports.change(folder, "config.json", rope_scaling={"type": "yarn", **YARN})
    file = convert(folder)
    # transformers itself loses the base of such a config.
    reports.write(
        folder, "config.json", saved | {"rope_parameters": {"rope_type": "yarn", "rope_theta": 500.0, **YARN}}
    )
    assert distance(file, folder) < TOLERANCE


def test_a_single_file_goes_before_shards_as_in_transformers(folder, convert):
    tensors = load_file(reports.save(folder) / "model.safetensors")
    save_file(
        {name: -tensor for name, tensor in tensors.items()}, folder / "model-00001-of-00001.safetensors"
    )
    places = dict.fromkeys(tensors, "model-00001-of-00001.safetensors")
    reports.write(folder, "model.safetensors.index.json", {"metadata": {}, "weight_map": places})
    assert distance(convert(folder, "left out"), folder) < TOLERANCE


def test_names_in_a_wrapper_give_a_checkpoint_that_loads(folder, checkpoint):
    plain = transformers.AutoModelForCausalLM.from_pretrained(reports.save(folder))
    reports.change_tensors(
        folder, lambda tensors: {f"_orig_mod.{name}": tensor for name, tensor in tensors.items()}
    )
    assert (
        distance_of_models(load(transformers.AutoModelForCausalLM, checkpoint(folder, "taken off")), plain)
        < 0.5
    )


def test_a_checkpoint_computes_in_the_type_of_its_source(folder, checkpoint):
    reports.save(folder, dtype=torch.bfloat16)
    model = load(transformers.AutoModelForCausalLM, checkpoint(folder))
    assert model.model.layers[0].mlp.up_proj.compute_dtype == torch.bfloat16
    assert model(TOKENS).logits.isfinite().all()


def test_a_name_like_phi3_does_no_harm(tmp_path, convert):
    file = convert(reports.save(tmp_path / "Delphi-3B"))
    assert distance(file, tmp_path / "Delphi-3B") < TOLERANCE
    named = convert(
        tmp_path / "Delphi-3B", "in its name", output="named.gguf", options=("--name", "Delphi-3B")
    )
    with pytest.raises(RuntimeError):
        llama.tool("tokenize", "-m", named, "-p", TEXT)


def test_named_templates_reach_both_runtimes(folder, convert, checkpoint):
    tokenizer = transformers.AutoTokenizer.from_pretrained(reports.save(folder))
    with_tools = "TOOLS:{% for t in tools %} {{ t.function.name }}{% endfor %}\n" + reports.CHATML
    tokenizer.chat_template = {"default": reports.CHATML, "tool_use": with_tools}
    tokenizer.save_pretrained(folder)
    assert (folder / "additional_chat_templates").is_dir()
    assert (
        transformers.AutoTokenizer.from_pretrained(checkpoint(folder)).chat_template
        == tokenizer.chat_template
    )

    messages = [{"role": "user", "content": "Hi"}]
    tool = {
        "type": "function",
        "function": {"name": "clock", "description": "", "parameters": {"type": "object"}},
    }
    with llama_server(convert(folder)) as call:
        for tools in ({}, {"tools": [tool]}):
            expected = tokenizer.apply_chat_template(
                messages, tokenize=False, add_generation_prompt=True, **tools
            )
            assert call("/apply-template", messages=messages, **tools)["prompt"] == expected


def test_llama_server_samples_as_the_author_does(folder, convert):
    given = {"temperature": 0.6, "top_k": 20, "top_p": 0.8, "repetition_penalty": 1.05}
    reports.write(reports.save(folder), "generation_config.json", {"do_sample": True, **given})
    with llama_server(convert(folder)) as call:
        # Random weights may draw half a character, for which the server gives an error.
        used = call("/completion", prompt=TEXT, n_predict=1, grammar='root ::= "e"')["generation_settings"]
    names = ["temperature", "top_k", "top_p", "repeat_penalty", "min_p", "repeat_last_n"]
    assert [used[name] for name in names] == pytest.approx([*given.values(), 0, 1024])


@pytest.mark.parametrize(
    "mode, is_causal", [("lasttoken", True), ("mean_tokens", True), ("mean_tokens", False)]
)
def test_llama_server_embeds_as_transformers_does(folder, convert, mode, is_causal):
    with llama_server(convert(reports.embedder(folder, mode, is_causal=is_causal)), "--embeddings") as call:
        ours = call("/v1/embeddings", input=TEXT)["data"][0]["embedding"]
    assert reports.distance_of_embedding(ours, folder, mode) < 2 * TOLERANCE


@pytest.mark.parametrize("end, is_named", [("<|turn_end|>", True), ("<|im_end|>", False)])
def test_llama_cpp_stops_at_a_second_end_token(folder, convert, end, is_named):
    """The second case is a base model tuned on chats, whose configs name only the base's token."""
    token = reports.add_token(reports.save(folder), end)
    reports.write(folder, "generation_config.json", {"eos_token_id": [token] * is_named})
    reports.always_says(folder, token)
    with llama_server(convert(folder)) as call:
        answer = call("/completion", prompt=TEXT, n_predict=8, temperature=0)
    assert (answer["stop_type"], answer["tokens_predicted"]) == ("eos", 1)
