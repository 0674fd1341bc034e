// The coach: its menu, and its advice on the move at hand.

import { cardName, withCards } from "./cards.js";
import { el, put, select, speak } from "./dom.js";
import { settings } from "./store.js";

export class Coach {
  #turn = null; #advice = null;

  /** `expert` names the bot whose moves can be taught instead, if one plays these rules. */
  constructor(send, expert, changed) {
    Object.assign(this, { send, expert, changed });
    const choices = [["off", "No coach"], ["ordinary", "Coach"], ...(expert ? [["expert", `${expert} coach`]] : [])];
    const kept = settings.get("coach") || "off";
    const onchange = () => {
      settings.set("coach", this.menu.value);
      this.ask(this.#turn);
      changed();
    };
    this.menu = select(choices, choices.some(([style]) => style === kept) ? kept : "ordinary", { "aria-label": "Coach", title: "Coach", onchange });
    this.element = el("p.coach");
  }

  get move() {
    return this.#advice?.move;
  }

  /** `turn` is null while there is no move to make. */
  ask(turn) {
    const wanted = turn !== null && this.menu.value !== "off";
    [this.#turn, this.#advice] = [turn, null];
    this.#say(wanted && "Thinking…");
    if (wanted) this.send({ type: "advice", turn, expert: this.menu.value === "expert" });
  }

  hear(advice) {
    if (advice.turn !== this.#turn || this.menu.value !== (advice.expert ? "expert" : "ordinary")) return;
    const text = advice.sentence ?? advice.fault;
    this.#advice = advice;
    this.#say(withCards(text));
    speak(`Coach: ${withCards(text, cardName).join("")}`);
    this.changed();
  }

  #say(words) {
    put(this.element, words && [el("strong", {}, this.menu.value === "expert" ? `${this.expert} coach` : "Coach"), " ", words]);
  }
}
