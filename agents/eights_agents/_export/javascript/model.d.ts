type Option = { usual: unknown; choices?: unknown[]; low: number; high: number; nullable?: boolean };

declare const model: {
  ops: string[];
  shapes: number[][];
  /** The features' operations, between commas. Each has, in base 36, an index in `ops`, one in `shapes`, and how far
   * back each of its inputs is. */
  nodes: string;
  outputs: Record<string, number>;
  moves: string[];
  size: number;
  parts: Record<string, [start: number, octalDigits: number]>;
  options: Record<string, Option>;
  expected: Record<string, [value: unknown, code: number | number[]]>;
};
export default model;
/** The networks' operations, which follow `model.nodes`, and the values of each Constant, as float32 in base64. */
export const weights: { nodes: string; constants: string[] };
