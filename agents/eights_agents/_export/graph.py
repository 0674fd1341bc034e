"""A small language of tensor operations, and its translations into ONNX and into what `graph.js` runs.

Besides the batch, a tensor has three axes: actions, ranks and suits. The last two also hold whatever else needs
an axis, such as places or a layer's units. Truth values are 0 and 1, so `*` is "and", `|` is "or" and `~` is "not".
"""

import base64
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

OPSET = 15
ACTION, RANK, SUIT = range(3)


def _binary(op: str, swapped: bool = False) -> Callable[["Tensor", "Tensor | float"], "Tensor"]:
    def method(self: "Tensor", other: "Tensor | float") -> "Tensor":
        pair = self, other if isinstance(other, Tensor) else constant(other)
        return Tensor(op, *(pair[::-1] if swapped else pair))

    return method


def _unary(op: str) -> Callable[["Tensor"], "Tensor"]:
    return lambda self: Tensor(op, self)


class Tensor:
    """One operation and its result, which is float32 unless it comes from `double`."""

    def __init__(self, op: str, *inputs: "Tensor", shape: Sequence[int] = (), data: ArrayLike = ()) -> None:
        self.op, self.inputs, self.data = op, inputs, np.asarray(data, "<f4")
        self.shape: tuple[int, ...] = tuple(shape) or np.broadcast_shapes(*(each.shape for each in inputs))
        self.wide: bool = op == "Double" or (op != "Single" and any(each.wide for each in inputs))

    __add__, __sub__, __mul__, __truediv__ = _binary("Add"), _binary("Sub"), _binary("Mul"), _binary("Div")
    __radd__, __rmul__ = __add__, __mul__
    __rsub__, __rtruediv__ = _binary("Sub", swapped=True), _binary("Div", swapped=True)
    __gt__, __lt__, equals = _binary("Greater"), _binary("Greater", swapped=True), _binary("Equal")
    __or__, at_least, at_most = _binary("Max"), _binary("Max"), _binary("Min")
    sqrt, tanh, exp, floor = _unary("Sqrt"), _unary("Tanh"), _unary("Exp"), _unary("Floor")
    double, single = _unary("Double"), _unary("Single")

    def __invert__(self) -> "Tensor":
        return 1 - self

    def reduced(self, op: str, *axes: int) -> "Tensor":
        """Reduce some axes to length 1; by default the ranks and the suits."""
        shape = tuple(1 if axis in (axes or (RANK, SUIT)) else size for axis, size in enumerate(self.shape))
        return self if shape == self.shape else Tensor(op, self, shape=shape)

    def sum(self, *axes: int) -> "Tensor":
        return self.reduced("ReduceSum", *axes)

    def max(self, *axes: int) -> "Tensor":
        return self.reduced("ReduceMax", *axes)

    def prod(self, *axes: int) -> "Tensor":
        return self.reduced("ReduceProd", *axes)

    def flipped(self) -> "Tensor":
        """Swap the last two axes, of which one has length 1."""
        return Tensor("Reshape", self, shape=(self.shape[ACTION], self.shape[SUIT], self.shape[RANK]))

    def take(self, indices: NDArray[np.int64]) -> "Tensor":
        """Return entries of one of the graph's inputs, in the three-axis shape of `indices`."""
        return Tensor("Gather", self, constant(indices), shape=indices.shape)

    def linear(self, weight: NDArray[np.float32], bias: NDArray[np.float32]) -> "Tensor":
        """Apply a layer, whose weight is (outputs, inputs), to the last axis."""
        product = Tensor("MatMul", self, constant(weight.T), shape=(*self.shape[:SUIT], len(bias)))
        return product + constant(bias)


def constant(values: ArrayLike) -> Tensor:
    return Tensor("Constant", shape=(1, 1, 1, *np.shape(values))[-3:], data=values)


def where(condition: Tensor, yes: Tensor | float, no: Tensor | float) -> Tensor:
    return condition * yes + ~condition * no


def stacked(parts: Sequence[Tensor]) -> Tensor:
    """Join tensors along the axis of ranks."""
    actions, _, suits = parts[0].shape
    return Tensor("Concat", *parts, shape=(actions, sum(part.shape[RANK] for part in parts), suits))


def _in_order(outputs: Mapping[str, Tensor]) -> tuple[list[Tensor], dict[Tensor, int]]:
    """Return the distinct operations behind the outputs, each after its inputs, and each tensor's index there."""
    nodes: list[Tensor] = []
    indices: dict[Tensor, int] = {}
    distinct: dict[object, int] = {}

    def visit(node: Tensor) -> int:
        if node not in indices:
            key = node.op, tuple(map(visit, node.inputs)), node.shape, node.data.tobytes()
            indices[node] = distinct.setdefault(key, len(nodes))
            nodes.extend([node] * (indices[node] == len(nodes)))
        return indices[node]

    for output in outputs.values():
        visit(output)
    return nodes, indices


def for_javascript(
    features: Mapping[str, Tensor], policy: Mapping[str, Tensor]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the graph and the weights, as `model.d.ts` describes them.

    The networks' operations go with their weights, so the code does not grow with their number.
    """
    nodes, indices = _in_order({**features, **policy})
    ops, shapes = sorted({node.op for node in nodes}), list(dict.fromkeys(node.shape for node in nodes))
    numbers = (
        [ops.index(node.op), shapes.index(node.shape), *(at - indices[each] for each in node.inputs)]
        for at, node in enumerate(nodes)
    )
    listed = [" ".join(np.base_repr(number, 36) for number in each) for each in numbers]
    shared = 1 + max(indices[node] for node in features.values())
    named = {name: indices[node] for name, node in policy.items()}
    constants = [base64.b64encode(node.data.tobytes()).decode() for node in nodes if node.op == "Constant"]
    graph = {"ops": ops, "shapes": shapes, "nodes": ",".join(listed[:shared]), "outputs": named}
    return graph, {"nodes": ",".join(listed[shared:]), "constants": constants}


def for_onnx(outputs: Mapping[str, Tensor], metadata: Mapping[str, str]) -> bytes:
    """Return an ONNX model. Its inputs and outputs are float32, and keep the batch and their axes longer than 1."""
    try:
        from onnx import TensorProto, checker, helper, numpy_helper
    except ModuleNotFoundError as error:
        error.add_note('Exporting needs the export extra: pip install ".[export]"')
        raise

    nodes, indices = _in_order(outputs)
    steps, stored, inputs = list[Any](), list[Any](), list[Any]()

    def step(op: str, *given: str, name: str = "", **attributes: Any) -> str:
        steps.append(helper.make_node(op, given, [name or f"t{len(steps)}"], **attributes))
        return str(steps[-1].output[0])

    def store(values: ArrayLike, dtype: type[np.generic] = np.int64) -> str:
        stored.append(numpy_helper.from_array(np.asarray(values, dtype), f"c{len(stored)}"))
        return str(stored[-1].name)

    def declared(name: str, node: Tensor) -> Any:
        shape: list[str | int] = ["batch", *(size for size in node.shape if size > 1)]
        return helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)

    def operand(node: Tensor, wide: bool) -> str:
        name = names[indices[node]]
        return step("Cast", name, to=TensorProto.DOUBLE) if wide and not node.wide else name

    def translate(node: Tensor) -> str:
        given = [operand(each, node.wide) for each in node.inputs]
        axes = [1 + at for at in range(3) if node.inputs and node.shape[at] != node.inputs[0].shape[at]]
        match node.op:
            case "observation" | "mask":
                inputs.insert(0 if node.op == "observation" else 1, declared(node.op, node))
                return node.op
            case "Constant":
                return store(node.data, np.float32)
            case "Gather":
                return step(node.op, given[0], step("Cast", given[1], to=TensorProto.INT64), axis=1)
            case "Double":
                return given[0]
            case "Single":
                return step("Cast", *given, to=TensorProto.FLOAT)
            case "Greater" | "Equal":
                return step("Cast", step(node.op, *given), to=TensorProto.FLOAT)
            case "ReduceSum":
                return step(node.op, *given, store(axes))
            case "ReduceMax" | "ReduceProd":
                return step(node.op, *given, axes=axes)
            case "SumInOrder":  # of numbers that are not negative; ReduceSum may add in any order
                return step("ReduceMax", step("CumSum", *given, store(axes[0])), axes=axes)
            case "Reshape":
                return step(node.op, *given, store([-1, *node.shape]))
            case "Concat":
                return step(node.op, *given, axis=1 + RANK)
        return step(node.op, *given)

    names: list[str] = []
    for node in nodes:
        names.append(translate(node))
    for name, node in outputs.items():
        step("Reshape", operand(node, False), store([-1, *(n for n in node.shape if n > 1)]), name=name)
    results = [declared(*each) for each in outputs.items()]
    graph = helper.make_graph(steps, "policy", inputs, results, stored)
    model = helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", OPSET)])
    helper.set_model_props(model, dict(metadata))
    checker.check_model(model, full_check=True)
    return bytes(model.SerializeToString())
