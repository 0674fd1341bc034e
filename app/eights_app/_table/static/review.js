// A player's costliest moves in the hand that has just ended.

import { SUITS, arranged, chip, suitOf, withCards } from "./cards.js";
import { button, el, openDialog, put, settle } from "./dom.js";
import { count, listed } from "./words.js";

const points = (chance) => (100 * chance).toFixed(1);

function decisionItem({ move, position, played, better, reason, cost, interval }, voice) {
  const { hands, hand_sizes, top, suit, penalty } = position;
  const card = (each) => {
    const shown = chip(each);
    shown.classList.toggle("advised", each === better);
    shown.classList.toggle("regretted", each === played);
    return shown;
  };
  const others = hand_sizes.flatMap((size, seat) => (seat === voice.you ? [] : `${voice.name(seat)} held ${count(size, "card")}`));
  return el(
    "li", {},
    el("p", {}, el("strong", {}, `Move ${move}. `), withCards(reason)),
    el("p.held", {}, el("small", {}, "You held "), arranged(hands[voice.you]).map(card)),
    el(
      "small", {}, "On ", chip(top), suit !== suitOf(top) && ` with ${SUITS[suit]} named`,
      penalty > 0 && `, facing a draw of ${penalty}`, `. ${listed(others)}.`,
    ),
    el("small.cost", {}, `It cost ${points(cost)} percentage points of your chance of winning the match (95% interval ${interval.map(points).join(" to ")}).`),
  );
}

export class Review {
  #body = el("div.stack", { role: "status" }); #hand = null; #voice;

  constructor(send) {
    this.send = send;
  }

  /** `hand` counts from 0. `more` gives the buttons that go beside Close. */
  open(hand, voice, more) {
    [this.#hand, this.#voice] = [hand, voice];
    openDialog(`Your moves in hand ${hand + 1}`, this.#body, (close) => [button("Close", close), more()]);
    this.ask();
  }

  /** Also after a reconnection, which loses the question. */
  ask() {
    if (!this.#body.isConnected) return;
    put(this.#body, el("p.muted", {}, "Playing your choices out…"));
    this.send({ type: "review" });
  }

  hear({ hand_number, decisions, stood_in, fault }) {
    if (hand_number !== this.#hand) return;
    settle(this.#body.parentNode ?? this.#body);
    if (fault) return put(this.#body, el("p.fault", {}, fault), button("Try again", () => this.ask()));
    put(
      this.#body,
      decisions.length
        ? el("ol.decisions", {}, decisions.map((decision) => decisionItem(decision, this.#voice)))
        : el("p", {}, "The coach found no move that clearly cost you."),
      stood_in && el("p.hint", {}, "A bot played some of this hand for you, and its moves are judged too."),
      el("p.hint", {}, "Moves are judged on what you could see then, by playing them out in many deals of the hidden cards. Moves that followed a coach are left out."),
    );
  }
}
