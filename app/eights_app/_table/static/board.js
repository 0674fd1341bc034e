// Draws a position, for live play and for replays alike. What is legal is only ever read from the position.

import { DRAW, SUITS, arranged, cardName, chip, faceDown, faceUp, suitIcon } from "./cards.js";
import { el, put } from "./dom.js";
import { Hand } from "./hand.js";
import { flyFrom, flyOff } from "./motion.js";
import { capital, count, way } from "./words.js";

const MOST_BACKS = 12;
const MOST_LOGGED = 300;
const PILE_DEPTH = 4;
const MOST_HEADLINES = 2;
const FEW_MOVES = 50;

/** A warning, once the hand is near its limit of moves. */
export const fewMovesLeft = ({ moves_left }) => moves_left <= FEW_MOVES && `${count(moves_left, "move")} left`;

export class Board {
  #logged = new Map(); // each event in the log, and its item

  constructor(choose = () => {}) {
    this.hand = new Hand(choose);
    this.others = el("ol.others", { "aria-label": "Other players, from the left" });
    // The Draw button serves the keyboard, so the stock is one more way for a pointer only.
    this.stock = el("div.stock", { role: "img", onclick: () => choose(DRAW) });
    this.pile = el("div.pile", { role: "img" });
    this.signs = el("div.signs");
    this.news = el("p.news", { "aria-hidden": "true" });
    this.status = el("p.status");
    this.actions = el("div.actions");
    this.near = el("div.near");
    this.log = el("ol.log", { tabindex: 0, "aria-label": "Moves of this hand, latest first" });
    this.heading = el("h1");
    this.aside = el("aside", {}, this.heading, this.log);
    this.felt = el(
      "section.felt", { "aria-label": "Table" },
      this.others,
      el("div.centre", {}, this.stock, this.pile, this.signs),
      el("div.prompt", {}, this.news, this.status, this.actions),
      this.hand.element,
      this.near,
    );
    this.element = el("div.board", {}, this.felt, this.aside);
  }

  /**
   * scene: {position, history, voice, seat, tags, title, over, winners, playable, advised, recent}, where `seat` sits
   * nearest, `winners` won the hand, and `recent` events are still news. `moved` asks for the latest event to be acted out.
   */
  show(scene, moved = false) {
    const { position, history, seat, voice } = scene, event = history.at(-1);
    const players = position.hands.length;
    const playedFrom = moved && event.seat === seat && this.hand.find(event.action)?.getBoundingClientRect();

    const around = Array.from({ length: players - 1 }, (_, index) => (seat + 1 + index) % players);
    put(this.others, around.map((other, index) => this.#seat(scene, other, index, around.length)));
    this.others.dataset.count = around.length;
    put(this.near, this.#plate(scene, seat), !scene.over && fewMovesLeft(position) && el("span.moves-left", {}, fewMovesLeft(position)));
    const headlines = scene.recent.map((each) => voice.headline(each, chip)).filter(Boolean);
    put(this.news, headlines.slice(-MOST_HEADLINES).map((headline) => el("span", {}, headline)));
    this.#showCentre(scene);
    this.hand.element.setAttribute("aria-label", seat === voice.you ? "Your cards" : `${voice.name(seat)}'s cards`);
    const added = this.hand.show(position.hands[seat], scene.playable, scene.advised);
    put(this.heading, `Hand ${position.hand_number + 1}`, el("small", {}, scene.title));
    this.#showLog(scene);
    if (moved) this.#actOut(event, playedFrom, added);
  }

  #plate({ position, voice, tags, over, winners }, seat) {
    const name = voice.names[seat], size = position.hand_sizes[seat];
    const toMove = !over && position.current === seat;
    const plate = el(
      "div.plate", { "data-seat": seat, "aria-current": toMove && "true" },
      el("span.avatar", { "aria-hidden": "true" }, [...name][0]?.toUpperCase()),
      el(
        "span.who", {},
        el("bdi.name", { title: name }, name),
        el("span.facts", {}, el(size === 1 ? "span.last" : "span", {}, count(size, "card")), " ", el("span", {}, count(position.scores[seat], "pt"))),
      ),
      tags?.[seat] && el("span.tag", {}, tags[seat]),
    );
    plate.classList.toggle("winner", over && winners.includes(seat));
    return plate;
  }

  #seat(scene, seat, index, seats) {
    const { position, history, voice } = scene, cards = position.hands[seat];
    const backs = Array.from({ length: Math.min(position.hand_sizes[seat], MOST_BACKS) }, faceDown);
    const held = cards
      ? el("div.shown", {}, arranged(cards).map(chip))
      : el("div.fan", { "aria-hidden": "true" }, backs);
    backs.forEach((back, place) => back.style.setProperty("--place", place - (backs.length - 1) / 2));
    const skips = (event) => event.effects.some((effect) => effect.kind === "skip" && effect.seat === seat);
    const latest = history.findLast((event) => skips(event) || (event.seat === seat && event.kind !== "deal"));
    const fresh = latest && latest === history.at(-1);
    const said = el(fresh ? "p.said.fresh" : "p.said", { "aria-hidden": "true" }, latest && el("span", {}, skips(latest) ? "is skipped" : voice.deed(latest, chip)));
    const item = el("li.seat", {}, this.#plate(scene, seat), held, said);
    item.style.setProperty("--outward", seats > 1 ? ((2 * index) / (seats - 1) - 1) ** 2 : 0);
    return item;
  }

  #showCentre({ position, history, over, playable }) {
    put(this.stock, position.stock_size > 0 && faceDown(), el("span.size", {}, `${position.stock_size}`));
    this.stock.setAttribute("aria-label", `Stock: ${count(position.stock_size, "card")}`);
    this.stock.classList.toggle("playable", playable?.includes(DRAW) ?? false);

    const reshuffle = history.findLastIndex((event) => event.reshuffled);
    const laid = history.slice(reshuffle + 1).filter((event) => event.kind === "play" || event.kind === "deal");
    const cards = [...laid.slice(-PILE_DEPTH, -1).map((event) => event.action), position.top];
    if (this.pile.dataset.cards !== `${cards}`) {
      this.pile.dataset.cards = cards;
      put(this.pile, cards.map(faceUp));
      for (const card of this.pile.children) {
        card.style.rotate = `${((card.dataset.card * 7) % 19) - 9}deg`;
        card.setAttribute("aria-hidden", "true");
      }
    }
    this.pile.setAttribute("aria-label", `Top card: ${cardName(position.top)}`);

    put(
      this.signs,
      el("div.in-force", {}, el("span.disc", {}, suitIcon(position.suit)), el("span.unseen", {}, "Suit in force: "), capital(SUITS[position.suit])),
      !over && position.penalty > 0 && el("span.penalty", {}, `Draw ${position.penalty}`),
      position.hands.length > 2 && el("span.direction", {}, position.direction > 0 ? "↻ " : "↺ ", capital(way(position.direction))),
    );
  }

  /** Only new events are drawn, so a step costs the same however long the hand has run. */
  #showLog({ history, voice }) {
    const item = (event) => el("li", { "data-seat": event.seat }, el("bdi", {}, voice.name(event.seat)), " ", voice.story(event, chip));
    this.#logged = new Map(history.slice(-MOST_LOGGED).reverse().map((event) => [event, this.#logged.get(event) ?? item(event)]));
    put(this.log, [...this.#logged.values()]);
  }

  #actOut(event, playedFrom, added) {
    const stock = this.stock.getBoundingClientRect();
    const mover = this.others.querySelector(`[data-seat="${event.seat}"]`)?.getBoundingClientRect();
    if (event.kind === "play" && (playedFrom || mover)) flyFrom(this.pile.lastChild, playedFrom || mover);
    added.forEach((card, index) => flyFrom(card, stock, index * 45));
    if (mover && event.kind !== "deal") {
      for (let index = 0; index < Math.min(event.drew, 6); index++) flyOff(this.stock.appendChild(faceDown()), mover, index * 60);
    }
  }
}
