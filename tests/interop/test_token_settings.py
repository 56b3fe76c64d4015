"""Either llama.cpp's ids are those of `AutoTokenizer`, or the difference was warned of."""

import json
import shutil

import llama
import pytest
import reports
import transformers

PROMPTS = [
    "<|im_start|>user\nThe Queen's turn, she went on<|im_end|>\n<|im_start|>assistant\n",
    "An Article 12b taxpayer and his statement of Größe <tool_call> or x<tool_call>y, then <|turn_end|> go",
]
SETTINGS, TOKENIZER = "tokenizer_config.json", "tokenizer.json"
CASES = {}


def case(kind, warned_of=None):
    return lambda change: CASES.setdefault(change.__name__, (kind, change, warned_of))


def listed(content, special, **flags):
    return {"content": content, "special": special, **reports.FLAGS, **flags}


@case("qwen2")
def tokens_only_in_the_config(folder):
    first = reports.make_room(folder, 2)
    tokens = {first: listed("<tool_call>", False), first + 1: listed("<|turn_end|>", True)}
    reports.change(folder, SETTINGS, added_tokens_decoder=tokens, eos_token="<|turn_end|>")


@case("qwen2")
def tokens_only_in_the_older_file(folder):
    first = reports.make_room(folder, 2)
    reports.write(folder, "added_tokens.json", {"<tool_call>": first, "<|turn_end|>": first + 1})


@case("qwen2")
def tokens_that_only_have_a_role(folder):
    reports.make_room(folder, 2)
    reports.change(folder, SETTINGS, additional_special_tokens=["<tool_call>"], pad_token="<|turn_end|>")


@case("qwen2")
def ordinary_words_as_tokens(folder):
    for word in ["Article 12b", "taxpayer", "nt", "Größe"]:
        reports.add_token(folder, word, special=False, normalized=True)


@case("qwen2")
def vocabulary_and_merges_only(folder):
    tokenizer = reports.read(folder, TOKENIZER)
    (folder / TOKENIZER).unlink()
    reports.write(folder, "vocab.json", tokenizer["model"]["vocab"])
    reports.write(
        folder,
        "merges.txt",
        "#version: 0.2\n" + "".join(f"{a} {b}\n" for a, b in tokenizer["model"]["merges"]),
    )
    reports.write(
        folder, "added_tokens.json", {token["content"]: token["id"] for token in tokenizer["added_tokens"]}
    )
    reports.change(folder, SETTINGS, tokenizer_class="Qwen2Tokenizer", add_bos_token=True)


@case("qwen2", "lstrip")
def space_dropped_before(folder):
    reports.add_token(folder, "<tool_call>", lstrip=True)


@case("qwen2", "rstrip")
def space_dropped_after(folder):
    reports.add_token(folder, "<tool_call>", rstrip=True)


@case("qwen2", "lstrip")
def a_flag_on_a_role(folder):
    reports.make_room(folder, 1)
    reports.write(folder, "special_tokens_map.json", {"pad_token": listed("<tool_call>", True, lstrip=True)})


@case("qwen2")
def roles_in_both_files(folder):
    reports.make_room(folder, 1)
    reports.change(folder, SETTINGS, additional_special_tokens=["<tool_call>"], pad_token="Article")
    reports.write(
        folder, "special_tokens_map.json", {"additional_special_tokens": ["<|turn_end|>"], "pad_token": None}
    )


@case("qwen2", "added_tokens_decoder")
def a_token_that_the_config_omits(folder):
    tokens = {token.pop("id"): token for token in reports.read(folder, TOKENIZER)["added_tokens"]}
    reports.change(folder, SETTINGS, tokenizer_class="Qwen2Tokenizer", added_tokens_decoder=tokens)
    reports.add_token(folder, "<tool_call>")


@case("sentencepiece")
def a_piece_with_a_role(folder):
    reports.change(folder, SETTINGS, pad_token="▁a")


@case("sentencepiece", "after each special token")
def the_class_of_code_llama(folder):
    no_infilling = dict.fromkeys(["prefix_token", "middle_token", "suffix_token", "eot_token", "fill_token"])
    reports.change(folder, SETTINGS, tokenizer_class="CodeLlamaTokenizer", legacy=True, **no_infilling)


@case("qwen2", "single_word")
def only_as_a_word(folder):
    reports.add_token(folder, "<tool_call>", single_word=True)


@case("qwen2", "split_special_tokens")
def special_tokens_as_text(folder):
    reports.change(folder, SETTINGS, split_special_tokens=True)


@case("qwen2", "2 tokens before")
def two_tokens_in_front(folder):
    reports.frame(folder, before=["<s>", "<|im_start|>"])


@case("sentencepiece")
def space_always(folder):
    reports.change(folder, SETTINGS, tokenizer_class="LlamaTokenizer", legacy=True)


@case("sentencepiece", "after each special token")
def space_only_first(folder):
    reports.change(folder, SETTINGS, tokenizer_class="LlamaTokenizer", legacy=False)


@case("sentencepiece")
def no_first_token_and_no_space(folder):
    reports.change(folder, TOKENIZER, post_processor=None)
    reports.change(folder, SETTINGS, tokenizer_class="LlamaTokenizer", add_prefix_space=False)


@case("sentencepiece", "normalized")
def a_normalized_token(folder):
    reports.add_token(folder, "<tool_call>", special=False, normalized=True)


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    folders = {}
    for kind in ("qwen2", "sentencepiece"):
        folders[kind] = reports.save(
            tmp_path_factory.mktemp(kind), "LlamaForCausalLM", kind, num_hidden_layers=1
        )
        for token in ("<|im_start|>", "<|im_end|>"):
            reports.add_token(folders[kind], token)
    return folders


def ids_of(file, text):
    prompt = file.with_name("prompt.txt")
    prompt.write_bytes(text.encode())
    return json.loads(llama.tool("tokenize", "-m", file, "-f", prompt, "--ids", "--no-escape"))


@pytest.mark.parametrize("name", CASES)
def test_ids_match_unless_warned_of(fewbits, plain, tmp_path, name):
    kind, change, warned_of = CASES[name]
    folder, file = shutil.copytree(plain[kind], tmp_path / "source"), tmp_path / "out.gguf"
    change(folder)
    warnings = fewbits("quantize", folder, "-o", file, "--scheme", "q8_0")["warnings"]
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    ours, theirs = (
        [encode(text) for text in PROMPTS] for encode in (lambda text: ids_of(file, text), tokenizer.encode)
    )
    if warned_of:
        assert ours != theirs and len(warnings) == 1 and warned_of in warnings[0], warnings
    else:
        assert (ours, warnings) == (theirs, [])


def test_an_appended_end_token_aborts_llama_cpp_as_warned(fewbits, plain, tmp_path):
    folder, file = shutil.copytree(plain["qwen2"], tmp_path / "source"), tmp_path / "out.gguf"
    reports.frame(folder, after=["<|im_end|>"])
    [warning] = fewbits("quantize", folder, "-o", file, "--scheme", "q8_0")["warnings"]
    assert "llama-completion" in warning
    with pytest.raises(RuntimeError, match="add_eos"):
        llama.tool("completion", "-m", file, "-p", "Hi", "-n", 1, "--ctx-size", 256)
