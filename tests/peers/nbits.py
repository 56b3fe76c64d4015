"""`nbits.py BITS SOURCE OUTPUT TIMING` has ONNX Runtime quantize a model.

TIMING gets the seconds from loading to saving.
"""

import logging
import sys
import time
from pathlib import Path

import onnx
from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

if __name__ == "__main__":
    logging.disable()
    bits, source, output = int(sys.argv[1]), Path(sys.argv[2]), sys.argv[3]
    start = time.perf_counter()
    # The blocks of fewbits' schemes.
    quantizer = MatMulNBitsQuantizer(
        onnx.load(source), bits=bits, block_size=32 if bits == 4 else 128, is_symmetric=bits == 8
    )
    quantizer.process()
    quantizer.model.save_model_to_file(output)
    Path(sys.argv[4]).write_text(str(time.perf_counter() - start))
