type Option = { usual: unknown; choices?: unknown[]; low: number; high: number; nullable?: boolean };

declare const model: {
  ops: string[];
  shapes: number[][];
  /** Each has an index in `ops`, one in `shapes`, and how far back each of its inputs is. */
  nodes: number[][];
  outputs: Record<string, number>;
  moves: string[];
  size: number;
  parts: Record<string, [start: number, octalDigits: number]>;
  options: Record<string, Option>;
  expected: Record<string, [value: unknown, code: number | number[]]>;
};
export default model;
/** The values of each Constant in turn, as float32 in base64. */
export const weights: string[];
