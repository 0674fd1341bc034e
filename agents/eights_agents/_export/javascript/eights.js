// A trained Crazy Eights player. eights.d.ts describes what it takes and returns.
import { mustBe, object, refuse, whole } from "./checks.js";
import { sum } from "./counting.js";
import { run } from "./graph.js";
import model from "./model.js";
import { read } from "./observe.js";

/** @typedef {import("./eights.js").Facts} Facts */

/** @type {typeof import("./eights.js").observe} */
export const observe = (facts) => read(facts).inputs;

const normalised = (/** @type {number[]} */ odds) => odds.map((each) => each / sum(odds));

/** @typedef {import("./eights.js").Bot} Declared @implements {Declared} */
export class Bot {
  #skill;
  #state;
  /** By seat, the hand that it last moved in, and whether it plays that one at full strength. */
  #hands = new Map();
  #replays = new Map();

  /** @param {ConstructorParameters<typeof import("./eights.js").Bot>[0]} options */
  constructor(options = {}) {
    const { skill = 1, seed = Math.floor(Math.random() * 2 ** 53) } = object("options", options, ["skill", "seed"]);
    this.#skill = typeof skill === "number" && skill >= 0 && skill <= 1 ? skill : mustBe("skill", "from 0 to 1", skill);
    this.#state = BigInt(whole("seed", seed, 0));
  }

  /** @param {Facts} facts */
  probabilities(facts) {
    const [{ moves, sharp, careless }, share] = [this.#judge(facts), this.#skill ** 3];
    return Object.fromEntries(moves.map((move, at) => [move, share * sharp[at] + (1 - share) * careless[at]]));
  }

  /** @param {Facts} facts */
  move(facts) {
    const { moves, sharp, careless } = this.#judge(facts);
    const chances = this.#skill === 1 || this.#isSharp(facts) ? sharp : careless;
    let left = this.#random() * sum(chances);
    for (const [at, chance] of chances.entries()) {
      left -= chance;
      if (left < 0) return moves[at];
    }
    return moves[chances.indexOf(Math.max(...chances))];
  }

  /** Returns the distinct legal moves, and their probabilities in each kind of hand. @param {Facts} facts */
  #judge(facts) {
    const { inputs, legal, parts } = read(facts, this.#replays);
    const ids = [...new Set(legal)].sort((a, b) => a - b);
    const [sharp, logits] = run(inputs, ids);
    if (sum(sharp) === 0) {
      const [name, [value]] = Object.entries(model.expected).filter(
        ([key, [, code]]) => `${parts[key]}` !== `${code}`,
      )[0];
      refuse(`rules.${name}`, `must be ${JSON.stringify(value)} for the weights in this export`);
    }
    // In a careless hand it draws only when stuck, and slips on some moves, most often to a close runner-up.
    const [draws, canPlay] = [["draw", "pass"], ids[0] < 52];
    const kept = logits.map((logit, at) => (canPlay && draws.includes(model.moves[ids[at]]) ? -1e9 : logit));
    const attention = this.#skill === 1 ? 1 : (this.#skill - this.#skill ** 3) / (1 - this.#skill ** 3);
    const order = [...kept.keys()].sort((a, b) => kept[b] - kept[a]);
    const best = normalised(kept.map((logit) => Math.exp(logit - kept[order[0]])));
    const slips = normalised(kept.map((logit, at) => +(logit > -1e9) * (1 - attention / 2) ** order.indexOf(at)));
    const careless = best.map((chance, at) => 0.7 * attention * chance + (1 - 0.7 * attention) * slips[at]);
    return { moves: ids.map((id) => facts.legal[legal.indexOf(id)]), sharp, careless };
  }

  /** Drawing on purpose pays only when it is carried through, so this is settled once a hand. @param {Facts} facts */
  #isSharp({ seat, events, scores, hand_number }) {
    if (!events && hand_number === undefined) refuse("hand_number", "is needed for a skill below 1, without events");
    const [name, moves] = [JSON.stringify([hand_number, scores, events?.[0]]), events?.length ?? 0];
    const last = this.#hands.get(seat);
    const sharp = last?.name === name && last.moves <= moves ? last.sharp : this.#random() < this.#skill ** 3;
    this.#hands.set(seat, { name, moves, sharp });
    return sharp;
  }

  /** Returns a number from 0 up to 1, by SplitMix64. */
  #random() {
    this.#state = BigInt.asUintN(64, this.#state + 0x9e3779b97f4a7c15n);
    let bits = BigInt.asUintN(64, (this.#state ^ (this.#state >> 30n)) * 0xbf58476d1ce4e5b9n);
    bits = BigInt.asUintN(64, (bits ^ (bits >> 27n)) * 0x94d049bb133111ebn);
    return Number((bits ^ (bits >> 31n)) >> 11n) / 2 ** 53;
  }
}
