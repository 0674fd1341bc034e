// Bots answer at once. Each page shows their moves one by one, at its reader's own pace.

import { select } from "./dom.js";
import { settings } from "./store.js";

const PAUSES = { slow: 1800, normal: 950, fast: 400, instant: 0 };
const MOST_BEHIND = 60;

export const pause = () => PAUSES[settings.get("pace")] ?? PAUSES.normal;

export function paceControl() {
  const choices = [["slow", "Slow"], ["normal", "Steady"], ["fast", "Fast"], ["instant", "Instant"]];
  const onchange = (event) => settings.set("pace", event.target.value);
  return select(choices, settings.get("pace", "normal"), { "aria-label": "Pace", title: "Pace", onchange });
}

export class Pacer {
  #waiting = []; #timer = null; #shown = null; #shownAt = 0;

  constructor(show) {
    this.show = show;
  }

  add(state) {
    this.#waiting.push(state);
    if (this.#timer === null) this.#drain();
  }

  clear() {
    clearTimeout(this.#timer);
    this.#waiting = [];
    this.#timer = this.#shown = null;
  }

  #drain() {
    this.#timer = null;
    while (this.#waiting.length) {
      const wait = this.#shownAt + this.#gapBefore(this.#waiting[0]) - performance.now();
      if (wait > 0) {
        this.#timer = setTimeout(() => this.#drain(), wait);
        return;
      }
      const state = this.#waiting.shift();
      if (state.turn !== this.#shown?.turn) this.#shownAt = performance.now();
      this.#shown = state;
      this.show(state);
    }
  }

  #gapBefore(state) {
    const shown = this.#shown, event = state.events?.at(-1);
    if (!shown?.history || !event || document.hidden || this.#waiting.length > MOST_BEHIND) return 0;
    if (event.kind === "deal" || (event.seat === state.you && !state.seats[state.you].agent)) return 0;
    const previous = shown.history.at(-1);
    if (previous.kind === "deal" || previous.effects.length) return pause() * 1.5;
    // A long run of draws by one player is dull to watch at full length.
    return previous.kind === "draw" && previous.seat === event.seat ? pause() / 2 : pause();
  }
}
