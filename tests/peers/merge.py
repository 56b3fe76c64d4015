"""What it takes in Python to get a LoRA adapter ready for llama.cpp's converter.

merge.py make BASE ADAPTER     saves an adapter of rank 16 on all matrices
merge.py merge ADAPTER OUTPUT  merges it with PEFT, and saves the model
"""

import os
import sys

os.environ.update(HF_HUB_OFFLINE="1", HF_HUB_DISABLE_PROGRESS_BARS="1")


def make(base: str, adapter: str) -> None:
    import peft
    import transformers

    config = peft.LoraConfig(r=16, target_modules="all-linear", init_lora_weights=False)
    model = transformers.AutoModelForCausalLM.from_pretrained(base)
    peft.get_peft_model(model, config).save_pretrained(adapter)


def merge(adapter: str, output: str) -> None:
    import peft

    peft.AutoPeftModelForCausalLM.from_pretrained(adapter).merge_and_unload().save_pretrained(output)


if __name__ == "__main__":
    {"make": make, "merge": merge}[sys.argv[1]](*sys.argv[2:])
