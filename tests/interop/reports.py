"""Small models with what public bug reports had in theirs."""

import json

import tiny
import torch
import transformers
from safetensors.torch import load_file, save_file

CHATML = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)
TEXT = "It's the Queen's turn, and then she went on."
FLAGS = {"single_word": False, "lstrip": False, "rstrip": False, "normalized": False}


def save(folder, model_class="Qwen2ForCausalLM", tokenizer="qwen2", **settings):
    """Its tokenizer has a token for every row of its embedding."""
    folder.mkdir(parents=True, exist_ok=True)
    size = tiny.save_tokenizer(tokenizer, folder).get_vocab_size()
    tiny.save_model(folder, model_class, **{"vocab_size": size, **settings})
    change(folder, "tokenizer_config.json", chat_template=CHATML, unk_token=None, pad_token=None)
    return folder


def read(folder, name):
    path = folder / name
    return json.loads(path.read_text("utf-8")) if path.exists() else {}


def write(folder, name, content):
    (folder / name).parent.mkdir(exist_ok=True)
    (folder / name).write_text(content if isinstance(content, str) else json.dumps(content), "utf-8")


def change(folder, name, **keys):
    write(folder, name, read(folder, name) | keys)


def change_tensors(folder, how):
    path = folder / "model.safetensors"
    save_file(how(load_file(path)), path, {"format": "pt"})


def make_room(folder, rows):
    """Gives the embedding and the head more rows, and returns the first new id."""
    first = read(folder, "config.json")["vocab_size"]
    change(folder, "config.json", vocab_size=first + rows)
    change_tensors(
        folder,
        lambda all: {name: torch.cat([t, t[:rows]]) if len(t) == first else t for name, t in all.items()},
    )
    return first


def add_token(folder, content, special=True, **flags):
    """As `add_tokens` and `resize_token_embeddings` do."""
    tokenizer = read(folder, "tokenizer.json")
    number = tokenizer["model"]["vocab"].get(content) or make_room(folder, 1)
    token = {"id": number, "content": content, "special": special, **FLAGS, **flags}
    change(folder, "tokenizer.json", added_tokens=[*tokenizer["added_tokens"], token])
    return number


def frame(folder, before=(), after=()):
    """Has the tokenizer put these added tokens around every text."""
    ids = {token["content"]: token["id"] for token in read(folder, "tokenizer.json")["added_tokens"]}
    before_text, after_text = (
        [{"SpecialToken": {"id": t, "type_id": 0}} for t in end] for end in (before, after)
    )
    one, two = ([*before_text, {"Sequence": {"id": name, "type_id": 0}}, *after_text] for name in "AB")
    names = {text: {"id": text, "ids": [ids[text]], "tokens": [text]} for text in [*before, *after]}
    step = {"type": "TemplateProcessing", "single": one, "pair": one + two, "special_tokens": names}
    change(folder, "tokenizer.json", post_processor=step)


def always_says(folder, token):
    """Gives every position nearly the same state, and that state the token's logit."""

    def rigged(tensors):
        tensors["model.embed_tokens.weight"][:] = 30
        tensors["lm_head.weight"][:] = 0
        tensors["lm_head.weight"][token] = 1
        return tensors

    change_tensors(folder, rigged)


def embedder(folder, mode, **settings):
    """As sentence-transformers saves it."""
    save(folder, "Qwen3Model", head_dim=64, **settings)
    frame(folder, after=["</s>"])
    return pool(folder, mode)


def pool(folder, mode):
    steps = {"": "Transformer", "1_Pooling": "Pooling", "2_Normalize": "Normalize"}
    write(
        folder,
        "modules.json",
        [{"path": path, "type": f"sentence_transformers.models.{steps[path]}"} for path in steps],
    )
    write(folder, "1_Pooling/config.json", {f"pooling_mode_{mode}": True})
    return folder


def distance_of_embedding(ours, folder, mode):
    model = transformers.AutoModel.from_pretrained(folder, dtype=torch.float32)
    tokens = transformers.AutoTokenizer.from_pretrained(folder)(TEXT, return_tensors="pt")
    states = model(**tokens).last_hidden_state[0].detach()
    expected = {"lasttoken": states[-1], "mean_tokens": states.mean(0)}[mode]
    return (torch.tensor(ours) - expected / expected.norm()).norm()
