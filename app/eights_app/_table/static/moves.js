// Sending a player's moves: one for each position, and no tap on Draw lost on the way.

import { DRAW } from "./cards.js";

export class Moves {
  #turn; #legal = []; #unanswered = null; #drawsWaiting = 0;

  constructor(send) {
    this.send = send;
  }

  /** The position on show. Draws that were asked for meanwhile go on while the turn and the rules allow. */
  reach(turn, legal) {
    const moved = turn !== this.#turn, waiting = this.#drawsWaiting;
    [this.#turn, this.#legal] = [turn, legal];
    if (!moved) return;
    this.forget();
    if (waiting && legal.includes(DRAW)) {
      this.make(DRAW);
      this.#drawsWaiting = waiting - 1;
    }
  }

  /** An illegal move is sent too, since only the engine can say what is wrong with it. */
  make(action) {
    if (this.#unanswered === DRAW && action === DRAW) this.#drawsWaiting++;
    if (this.#unanswered !== null) return;
    if (this.send({ type: "move", turn: this.#turn, action }) && this.#legal.includes(action)) this.#unanswered = action;
  }

  /** The last move sent is done with, so another may be. */
  forget() {
    this.#unanswered = null;
    this.#drawsWaiting = 0;
  }
}
