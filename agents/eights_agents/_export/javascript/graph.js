// Runs the graph of policy.onnx for one decision. A tensor is (actions, ranks, suits), and only the rows of the
// legal actions are computed.
import model, { weights } from "./model.js";

/** @typedef {{ op: string, inputs: Node[], shape: number[], wide: boolean, values: Float64Array, stride: number,
 *   byAction: boolean, maps: Int32Array[], run: number }} Node */

/** What each reduction starts from. @type {Record<string, number | undefined>} */
const STARTS = { ReduceSum: 0, SumInOrder: 0, ReduceProd: 1, ReduceMax: -Infinity };

/** @type {(op: string, a: number, b: number) => number} */
// biome-ignore format: a table
function apply(op, a, b) {
  switch (op) {
    case "Mul": case "ReduceProd": return a * b;
    case "Add": case "ReduceSum": case "SumInOrder": return a + b;
    case "Max": case "ReduceMax": return Math.max(a, b);
    case "Sub": return a - b;
    case "Greater": return +(a > b);
    case "Equal": return +(a === b);
    case "Min": return Math.min(a, b);
    case "Div": return a / b;
    case "Sqrt": return Math.sqrt(a);
    case "Tanh": return Math.tanh(a);
    case "Exp": return Math.exp(a);
    case "Floor": return Math.floor(a);
    default: return a; // Single and Double
  }
}

const knownMaps = new Map();
/** Returns where each entry of a row of `space` is found in a row of `shape`, which broadcasts to it.
 * @type {(shape: number[], space: number[]) => Int32Array} */
function indexMap([, ranks, suits], [, height, width]) {
  const key = `${[ranks, suits, height, width]}`;
  const source = (/** @type {number} */ at) => (Math.floor(at / width) % ranks) * suits + ((at % width) % suits);
  if (!knownMaps.has(key)) knownMaps.set(key, Int32Array.from(Array(height * width).keys(), source));
  return knownMaps.get(key);
}

/** @param {string} text */
function decoded(text) {
  const binary = atob(text);
  const bytes = new Uint8Array(binary.length);
  for (let at = 0; at < bytes.length; at++) bytes[at] = binary.charCodeAt(at);
  return new Float32Array(bytes.buffer);
}

/** @type {Node[]} */
const nodes = [];
const constants = weights.constants.values();
for (const text of `${model.nodes},${weights.nodes}`.split(",")) {
  const [code, shapeCode, ...sources] = text.split(" ").map((digits) => parseInt(digits, 36));
  const [op, shape] = [model.ops[code], model.shapes[shapeCode]];
  const inputs = sources.map((back) => nodes[nodes.length - back]);
  const values = new Float64Array(shape[0] * shape[1] * shape[2]);
  if (op === "Constant") values.set(decoded(constants.next().value ?? ""));
  const wide = op === "Double" || (op !== "Single" && inputs.some((input) => input.wide));
  const space = op in STARTS ? inputs[0].shape : shape;
  const stride = shape[0] > 1 ? shape[1] * shape[2] : 0;
  /** @type {Node} */
  const node = { op, inputs, shape, wide, values, stride, byAction: space[0] > 1, maps: [], run: 0 };
  if (op in STARTS) inputs.unshift(node); // a reduction combines each entry with its own result so far
  const byEntry = inputs.length > 0 && !["MatMul", "Gather", "Concat", "Reshape"].includes(op);
  if (byEntry) node.maps = [node, ...inputs].map((each) => indexMap(each.shape, space));
  nodes.push(node);
}
const given = nodes.filter(({ op, inputs }) => inputs.length === 0 && op !== "Constant");
let runs = 0;

/** @type {(node: Node, row: number) => void} */
function compute({ op, inputs, shape, wide, values, stride, maps }, row) {
  const { values: a, stride: aStride, shape: aShape } = inputs[0];
  const { values: b, stride: bStride } = inputs[inputs.length - 1];
  let at = row * stride;
  if (maps.length > 0) {
    const { 0: to, 1: aFrom, 2: bFrom = aFrom } = maps;
    for (let i = 0; i < to.length; i++) {
      const value = apply(op, a[row * aStride + aFrom[i]], b[row * bStride + bFrom[i]]);
      values[at + to[i]] = wide ? value : Math.fround(value);
    }
  } else if (op === "MatMul") {
    const width = shape[2];
    values.fill(0, at, at + width);
    for (let k = 0; k < aShape[2]; k++) {
      const factor = a[row * aStride + k];
      if (factor !== 0) for (let i = 0; i < width; i++) values[at + i] += factor * b[k * width + i];
    }
  } else if (op === "Gather") {
    for (let i = 0; i < shape[1] * shape[2]; i++) values[at + i] = a[b[at + i]];
  } else {
    // Concat and Reshape
    for (const part of inputs) {
      for (let i = 0; i < part.shape[1] * part.shape[2]; i++) values[at++] = part.values[row * part.stride + i];
    }
  }
}

/** Brings a node up to date. Nothing is computed for what a single 0 multiplies, such as the other networks.
 * @type {(node: Node, legal: number[]) => Float64Array} */
function evaluate(node, legal) {
  const { op, inputs, values } = node;
  if (node.run === runs || inputs.length === 0) return values;
  node.run = runs;
  if (op === "Mul" && inputs[0].values.length === 1 && evaluate(inputs[0], legal)[0] === 0) return values.fill(0);
  for (const input of inputs) evaluate(input, legal);
  if (inputs[0] === node) values.fill(STARTS[op] ?? 0);
  if (node.byAction) for (const row of legal) compute(node, row);
  else compute(node, 0);
  return values;
}

/** Returns the probabilities and logits of the `legal` action ids, given the inputs of policy.onnx.
 * @type {(inputs: Record<string, Float32Array>, legal: number[]) => number[][]} */
export function run(inputs, legal) {
  runs++;
  for (const node of given) node.values.set(inputs[node.op]);
  const outputs = ["probabilities", "logits"].map((name) => evaluate(nodes[model.outputs[name]], legal));
  return outputs.map((values) => legal.map((id) => values[id]));
}
