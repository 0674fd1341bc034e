/** One thing that happened in this hand. Cards are written as "9H" or "TS", and suits as "hearts". */
export interface GameEvent {
  kind: "deal" | "play" | "draw" | "pass" | "suit" | "call";
  /** Who acted, or dealt. */
  seat: number;
  /** The card turned up or played, or the suit named. */
  action?: string | null;
  /** How many cards the seat took, or each was dealt. By default the number of `cards`, or else 1 for a draw. */
  drew?: number;
  /** The cards that the bot took, in the order drawn. Those of other seats are never read. */
  cards?: string[];
  /** Needed only if your game reshuffles as soon as the stock is empty, without waiting for a draw. */
  reshuffled?: boolean;
}

/** What the seat to move knows. Seats count from 0. README.md says what may be left out. */
export interface Facts {
  /** The options that differ from the classic rules, such as `{ draw_limit: 1 }`. */
  rules: Record<string, unknown>;
  seat: number;
  hand: string[];
  top: string;
  /** The suit in force. It is needed once one has been named for a wild card. */
  suit?: string;
  hand_sizes: number[];
  /** Cards, "draw", "pass" and "call"; or, after a wild card, the suits. */
  legal: string[];
  scores?: number[];
  /** This hand so far, from its deal. The facts below follow from it. */
  events?: GameEvent[];
  /** The cards under the top card. */
  discards?: string[];
  stock_size?: number;
  /** 1 while play goes to the next higher seat, or -1. */
  direction?: number;
  /** The cards that "draw" would take as a penalty. */
  penalty?: number;
  dealer?: number;
  hand_number?: number;
}

/** A trained player. Keep one for a whole game, since it then counts each event only once.
 * Bad input throws an Error whose message starts with its `field`, such as "hand[2]". */
export class Bot {
  /** `skill` goes from 0 to 1, the default. A whole number as `seed` makes its choices repeat. */
  constructor(options?: { skill?: number; seed?: number });
  /** Returns one of `facts.legal`. */
  move(facts: Facts): string;
  /** Returns the probability of each of `facts.legal`. */
  probabilities(facts: Facts): Record<string, number>;
}

/** Returns the inputs of policy.onnx. */
export function observe(facts: Facts): { observation: Float32Array; mask: Float32Array };
