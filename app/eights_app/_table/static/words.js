// Events and results in words.

import { NAME_SUIT, SUITS, cardName } from "./cards.js";

export const count = (number, noun) => `${number} ${noun}${number === 1 ? "" : "s"}`;
export const capital = (text) => text[0].toUpperCase() + text.slice(1);
export const listed = (items) => new Intl.ListFormat("en-GB").format(items);
export const spacedCode = (code) => `${code.slice(0, 4)}-${code.slice(4)}`;
export const way = (direction) => (direction > 0 ? "clockwise" : "anticlockwise");

/** Who is meant by each seat. `you` is -1 for an onlooker. */
export class Voice {
  constructor(names, you = -1) {
    this.names = names;
    this.you = you;
  }

  name(seat) {
    return seat === this.you ? "You" : this.names[seat];
  }

  /** What the seat did, to follow its name. `show` turns each card into text or a picture. */
  deed(event, show = cardName) {
    const verb = (stem, ending = "s") => (event.seat === this.you ? stem : stem + ending);
    const cards = event.cards.flatMap((card, index) => [index ? ", " : "", show(card)]);
    const taken = cards.length ? cards : [event.drew === 1 ? "a card" : `${event.drew} cards`];
    const parts = {
      deal: () => [`${verb("deal")} and ${verb("turn")} up `, show(event.action)],
      play: () => [
        `${verb("play")} `, show(event.action),
        ...(event.drew ? [` without calling, and ${verb("draw")} `, ...taken] : []),
      ],
      draw: () => (event.drew ? [`${verb("draw")} `, ...taken] : [`${verb("find")} nothing to draw`]),
      suit: () => [`${verb("name")} ${SUITS[event.action - NAME_SUIT]}`],
      pass: () => [verb("pass", "es")],
      call: () => [`${verb("call")} last card`],
      forfeit: () => [verb("forfeit")],
    }[event.kind]();
    return event.reshuffled ? [...parts, " after a reshuffle"] : parts;
  }

  /** The deed, and what came of it. */
  story(event, show = cardName) {
    const effects = event.effects.map(({ kind, seat, cards, direction }) => ({
      skip: () => `skips ${this.#object(seat)}`,
      reverse: () => `turns play ${way(direction)}`,
      penalty: () => `leaves ${this.#object(seat)} facing a draw of ${cards}`,
    })[kind]());
    return [...this.deed(event, show), effects.length ? `, which ${listed(effects)}` : ""];
  }

  sentence(event) {
    return `${this.name(event.seat)} ${this.story(event).join("")}.`;
  }

  /** How a card changed whose turn it is, in the past tense, so that it stays true on show. Else null. */
  headline({ action, effects }, show) {
    const changes = effects.filter(({ kind }) => kind !== "penalty")
      .map(({ kind, seat }) => (kind === "skip" ? `skipped ${this.#object(seat)}` : "reversed play"));
    return changes.length ? [show(action), ` ${listed(changes)}`] : null;
  }

  #object(seat) {
    return seat === this.you ? "you" : this.names[seat];
  }

  /** "You win the hand", "Ann and Hard share the match" */
  victory(winners, prize) {
    const verb = winners.length > 1 ? "share" : winners[0] === this.you ? "win" : "wins";
    return `${listed(winners.map((seat) => this.name(seat)))} ${verb} the ${prize}`;
  }

  outcome(result, winners) {
    return winners.length ? this.victory(winners, "match") : this.victory(result.winners, "hand");
  }
}

export const ENDINGS = {
  blocked: "Play was blocked, so the fewest points in hand win.",
  stalled: "The hand reached its limit of moves, so the fewest points in hand win.",
  forfeit: "The match was forfeited.",
};
