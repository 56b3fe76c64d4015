"""Small graphs, each with one thing that exporters do."""

from dataclasses import dataclass, field

import numpy as np
from onnx import TensorProto, helper, numpy_helper
from onnx.helper import make_node as node

RANDOM = np.random.default_rng(7)


def weights(*shape, dtype=np.float32):
    """Their rows and their columns differ in size, as real ones do."""
    sizes = RANDOM.uniform(0.5, 1.5, shape[-1]) * RANDOM.uniform(
        0.5, 1.5, (shape[0],) + (1,) * (len(shape) - 1)
    )
    return (0.05 * sizes * RANDOM.standard_normal(shape)).astype(dtype)


def activations(*shape, dtype=np.float32):
    return RANDOM.standard_normal(shape).astype(dtype)


def tensors(constants):
    return [numpy_helper.from_array(values, name) for name, values in constants.items()]


def described(name, values, rank=None):
    shape = values.shape if rank is None else [None] * rank
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(values.dtype), shape)


@dataclass
class Case:
    nodes: list
    constants: dict
    inputs: dict
    # The rank of each.
    outputs: dict
    # How many weights are quantized.
    quantized: int = 1
    opset: int = 17
    ir_version: int = 8
    further_inputs: list = field(default_factory=list)

    def model(self):
        like = np.zeros(
            0, np.float16 if any(x.dtype == np.float16 for x in self.constants.values()) else np.float32
        )
        listed = self.constants if self.ir_version < 4 else self.further_inputs
        graph = helper.make_graph(
            self.nodes,
            "case",
            [described(name, values, values.ndim) for name, values in self.inputs.items()]
            + [described(name, self.constants[name]) for name in listed],
            [described(name, like, rank) for name, rank in self.outputs.items()],
            tensors(self.constants),
        )
        opsets = [helper.make_opsetid("", self.opset)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=self.ir_version)


def product(k, n, lead=(2, 3), dtype=np.float32, **options):
    nodes = [node("MatMul", ["x", "w"], ["y"], name="/layer/MatMul")]
    inputs = {"x": activations(*lead, k, dtype=dtype)}
    return Case(nodes, {"w": weights(k, n, dtype=dtype)}, inputs, {"y": len(lead) + 1}, **options)


def gemm(bias_shape=(48,), dtype=np.float32, **attributes):
    constants = {"w": weights(*((48, 96) if attributes.get("transB") else (96, 48)), dtype=dtype)}
    if bias_shape:
        constants["b"] = weights(*bias_shape, dtype=dtype)
    x = activations(*((96, 5) if attributes.get("transA") else (5, 96)), dtype=dtype)
    return Case([node("Gemm", ["x", *constants], ["y"], **attributes)], constants, {"x": x}, {"y": 2})


def table(columns, ids, dtype=np.float32, **options):
    ids = np.array(ids, np.int64) if not isinstance(ids, np.ndarray) else ids
    constants = {"w": weights(200, columns, dtype=dtype)}
    return Case(
        [node("Gather", ["w", "ids"], ["y"])], constants, {"ids": ids}, {"y": ids.ndim + 1}, **options
    )


def tied(head):
    w = weights(300, 96)
    nodes = [node("Gather", ["w", "ids"], ["h"])]
    constants = {"w": w}
    if head == "transposed":
        nodes += [node("Transpose", ["w"], ["t"], perm=[1, 0]), node("MatMul", ["h", "t"], ["y"])]
    elif head == "gemm":
        nodes += [node("Gemm", ["h", "w"], ["y"], transB=1)]
    else:
        constants["copy"] = np.ascontiguousarray(w.T) if head == "transposed copy" else w.copy()
        nodes += [node("Gemm", ["h", "copy"], ["y"], transB=int(head == "copy"))]
    return Case(nodes, constants, {"ids": np.array([3, 299, 0])}, {"y": 2})


def branches(where, taken):
    """Each branch multiplies by `w`, which is the outer graph's, a copy, or another matrix of that name."""
    w = weights(64, 80)
    own = {
        "outer": [{}, {}],
        "copies": [{"w": w}, {"w": w}],
        "different": [{"w": w}, {"w": weights(64, 80)}],
    }[where]

    def branch(name, after, constants):
        nodes = [node("MatMul", ["x", "w"], [f"{name}_product"]), node(after, [f"{name}_product"], [name])]
        return helper.make_graph(nodes, name, [], [described(name, w, 2)], tensors(constants))

    choice = node(
        "If",
        ["c"],
        ["y"],
        then_branch=branch("a", "Neg", own[0]),
        else_branch=branch("b", "Identity", own[1]),
    )
    inputs = {"x": activations(4, 64), "c": np.array(taken)}
    return Case([choice], {"w": w} if where == "outer" else {}, inputs, {"y": 2}, 1 + (where == "different"))


def loop_that_hides_a_weight():
    """In the loop's body, `w` is the value that is carried along."""
    x = activations(64, 64)
    count, go_on = described("i", np.array(0)), described("go", np.array(True))
    nodes = [node("MatMul", ["x", "w"], ["next"]), node("Identity", ["go"], ["still"])]
    outputs = [described("still", np.array(True)), described("next", x)]
    body = helper.make_graph(nodes, "body", [count, go_on, described("w", x)], outputs)
    nodes = [node("MatMul", ["x", "w"], ["start"]), node("Loop", ["n", "", "start"], ["y"], body=body)]
    return Case(nodes, {"w": weights(64, 64), "n": np.array(2)}, {"x": x}, {"y": 2})


def convolution(kind, *shape, dtype=np.float32, **attributes):
    channels = shape[0] if kind == "ConvTranspose" else shape[1] * attributes.get("group", 1)
    x = activations(1, channels, *[9] * (len(shape) - 2), dtype=dtype)
    nodes = [node("Identity", ["w"], ["same"]), node(kind, ["x", "same"], ["y"], **attributes)]
    return Case(nodes, {"w": weights(*shape, dtype=dtype)}, {"x": x}, {"y": len(shape)})


def recurrent():
    constants = {"w": weights(2, 96, 40), "r": weights(2, 96, 24)}
    nodes = [node("LSTM", ["x", "w", "r"], ["y", "h"], hidden_size=24, direction="bidirectional")]
    return Case(nodes, constants, {"x": activations(5, 1, 40)}, {"y": 4}, 2)


def in_a_node(is_raw):
    w = weights(64, 40)
    value = (
        numpy_helper.from_array(w)
        if is_raw
        else helper.make_tensor("", TensorProto.FLOAT, w.shape, w.ravel())
    )
    nodes = [node("Constant", [], ["w"], value=value), node("MatMul", ["x", "w"], ["y"])]
    return Case(nodes, {}, {"x": activations(3, 64)}, {"y": 2})


def shared():
    nodes = [
        node("MatMul", ["x", "w"], ["h"]),
        node("Identity", ["w"], ["same"]),
        node("MatMul", ["h", "same"], ["y"]),
    ]
    return Case(nodes, {"w": weights(64, 64)}, {"x": activations(3, 64)}, {"y": 2})


def with_our_names():
    names = ["x", *(f"fewbits_{number}" for number in range(1, 9)), "w_codes_9"]
    nodes = [node("Neg", [before], [after]) for before, after in zip(names, names[1:], strict=False)]
    nodes.append(node("MatMul", [names[-1], "w"], ["y"]))
    return Case(nodes, {"w": weights(64, 40)}, {"x": activations(3, 64)}, {"y": 2})


CASES = {
    "product": product(256, 96),
    "of a vector": product(64, 40, lead=()),
    "of nothing": product(64, 40, lead=(0,)),
    "odd sizes": product(75, 23),
    "an odd number of blocks": product(160, 33),
    "in strips": product(128, 16_500, lead=(2,)),
    "f16": product(192, 40, dtype=np.float16),
    "opset 7": product(64, 40, opset=7, ir_version=3),
    "opset 23": product(64, 40, opset=23, ir_version=11),
    "a weight that is an input too": product(64, 40, further_inputs=["w"]),
    "gemm": gemm(),
    "gemm without a bias": gemm(None, transB=1),
    "gemm with all options": gemm((5, 1), transA=1, transB=1, alpha=0.5, beta=-2.0),
    "gemm in f16": gemm(dtype=np.float16, transB=1, alpha=2.0, beta=0.0),
    "table": table(128, [[1, 199], [-1, 0]]),
    "table of odd rows": table(75, np.array([5, 6], np.int32)),
    "table with one id": table(192, 7),
    "table with no id": table(64, [[]]),
    "table in f16": table(64, [1, 2], dtype=np.float16),
    "table in opset 7": table(100, [[1, 2]], opset=7, ir_version=3),
    **{f"tied, {head}": tied(head) for head in ("transposed", "gemm", "copy", "transposed copy")},
    **{
        f"branches, {where}, {taken}": branches(where, taken)
        for where in ("outer", "copies", "different")
        for taken in (True, False)
    },
    "a loop": loop_that_hides_a_weight(),
    "convolution": convolution("Conv", 24, 40, 3, 3),
    "depthwise": convolution("Conv", 96, 1, 3, 3, group=96),
    "long prime filters": convolution("Conv", 8, 263, 1),
    "transposed convolution in f16": convolution("ConvTranspose", 32, 16, 4, dtype=np.float16),
    "recurrent": recurrent(),
    "a constant node": in_a_node(is_raw=True),
    "float_data": in_a_node(is_raw=False),
    "shared": shared(),
    "our names": with_our_names(),
}
