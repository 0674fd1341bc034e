// The buttons for moves that are not cards. Draw keeps its place and its focus, even while it is not allowed.

import { CALL, DRAW, NAME_SUIT, PASS, SUITS, isCard, suitIcon } from "./cards.js";
import { button, put } from "./dom.js";
import { capital } from "./words.js";

export const KEYS = [["d", DRAW], ["p", PASS], ["l", CALL], ...SUITS.map((name, suit) => [name[0], NAME_SUIT + suit])];

export class MoveButtons {
  #buttons;

  constructor(choose) {
    const labels = new Map([
      [CALL, ["Last card!", ".call"]], [DRAW, ["Draw", ".draw"]], [PASS, ["Pass", ".pass"]],
      ...SUITS.map((name, suit) => [NAME_SUIT + suit, [[suitIcon(suit), capital(name)], ".suit-choice"]]),
    ]);
    this.#buttons = new Map([...labels].map(([action, [label, style]]) => [
      action,
      button(label, () => choose(action), style, { "data-action": action, "aria-keyshortcuts": KEYS.find(([, each]) => each === action)[0] }),
    ]));
  }

  /** Those to show, in order. `advised` is the coach's move. */
  for(legal, penalty, advised) {
    const naming = legal.includes(NAME_SUIT), draw = this.#buttons.get(DRAW);
    const label = penalty && legal.includes(DRAW) ? `Draw ${penalty}` : "Draw";
    if (label !== draw.textContent) put(draw, label);
    for (const [action, node] of this.#buttons) {
      const allowed = legal.includes(action);
      node.setAttribute("aria-disabled", !allowed);
      node.classList.toggle("primary", allowed && !naming && (action === CALL || !legal.some(isCard)));
      node.classList.toggle("advised", action === advised);
    }
    return [...this.#buttons].filter(([action]) => legal.includes(action) || (action === DRAW && !naming)).map(([, node]) => node);
  }
}
