"""Print each tensor of a file, as Python's safetensors reads it: its type, shape and size."""

import json
import sys
from pathlib import Path

from safetensors import deserialize

tensors = deserialize(Path(sys.argv[1]).read_bytes())
json.dump({name: [view["dtype"], view["shape"], len(view["data"])] for name, view in tensors}, sys.stdout)
