// The cards at the near edge of the table, in as many overlapping rows as it takes.

import { arranged, cardFace, cardName } from "./cards.js";
import { el, put } from "./dom.js";
import { percent } from "./words.js";

const NARROWEST_STRIP = 30; // pixels of each card left uncovered, for a finger
const ROW_STEP = 0.62; // of a card's height

export class Hand {
  #cards = new Map(); // by id and copy, so that a card keeps its element and its focus

  constructor(choose) {
    this.choose = choose;
    this.element = el("div.hand", { role: "toolbar", onkeydown: (event) => this.#key(event) });
    new ResizeObserver(() => this.#layOut()).observe(this.element);
  }

  get #buttons() {
    return [...this.element.children];
  }

  /** Returns the elements of the cards that are new. */
  show(cards, playable, advice) {
    const before = this.#cards, added = [];
    this.#cards = new Map();
    for (const card of arranged(cards)) {
      const key = this.#cards.has(`${card}`) ? `${card} again` : `${card}`;
      const node = before.get(key) ?? this.#make(card);
      if (!before.delete(key)) added.push(node);
      this.#cards.set(key, node);
      this.#mark(node, card, playable, advice);
    }
    for (const node of before.values()) node.remove();
    [...this.#cards.values()].forEach((node, index) => {
      if (this.element.children[index] !== node) this.element.insertBefore(node, this.element.children[index] ?? null);
    });
    this.element.classList.toggle("crowded", cards.length > 18);
    const focused = this.#buttons.find((node) => node === document.activeElement);
    this.#makeTabStop(focused ?? this.firstPlayable() ?? this.#buttons[0]);
    this.#layOut();
    return added;
  }

  firstPlayable() {
    return this.element.querySelector(".playable");
  }

  find(card) {
    return this.#cards.get(`${card} again`) ?? this.#cards.get(`${card}`);
  }

  #make(card) {
    const onclick = () => this.choose(card), onfocus = (event) => this.#makeTabStop(event.target);
    return el("button.card", { type: "button", "data-card": card, onclick, onfocus }, cardFace(card), el("span.odds"));
  }

  #mark(node, card, playable, advice) {
    const fits = playable?.includes(card) ?? false, chance = advice?.[card];
    node.classList.toggle("playable", fits);
    node.classList.toggle("unplayable", Boolean(playable) && !fits);
    node.setAttribute("aria-disabled", !fits);
    node.setAttribute("aria-label", cardName(card) + (chance === undefined ? "" : `, coach ${percent(chance)}`));
    showOdds(node.lastChild, advice, card);
  }

  #makeTabStop(stop) {
    for (const node of this.#buttons) node.tabIndex = node === stop ? 0 : -1;
  }

  #layOut() {
    const nodes = this.#buttons;
    if (!nodes.length || !this.element.isConnected) return;
    const available = this.element.clientWidth, { offsetWidth: width, offsetHeight: height } = nodes[0];
    const fitting = Math.max(1, Math.floor((available - width) / Math.max(NARROWEST_STRIP, width * 0.45)) + 1);
    const rows = Math.ceil(nodes.length / fitting), columns = Math.ceil(nodes.length / rows);
    const step = Math.min(width + 8, (available - width) / Math.max(1, columns - 1));
    nodes.forEach((node, index) => {
      const row = Math.floor(index / columns), inRow = Math.min(columns, nodes.length - row * columns);
      node.style.left = `${(available - width - step * (inRow - 1)) / 2 + step * (index % columns)}px`;
      node.style.top = `${row * height * ROW_STEP}px`;
    });
    this.element.style.setProperty("--extra-rows", (rows - 1) * ROW_STEP);
  }

  #key(event) {
    if (!this.element.firstChild || event.altKey || this.element.role !== "toolbar") return;
    const nodes = this.#buttons, at = nodes.indexOf(document.activeElement);
    const onward = [...nodes.slice(at + 1), ...nodes.slice(0, at + 1)];
    const backward = [...onward.slice(0, -1).reverse(), nodes[at]];
    const playable = (node) => node?.matches(".playable");
    const target = {
      ArrowRight: onward[0], ArrowLeft: backward[0], Home: nodes[0], End: nodes.at(-1),
      ArrowDown: onward.find(playable), ArrowUp: backward.find(playable),
    }[event.key];
    if (target) {
      event.preventDefault();
      target.focus();
    }
  }
}

/** Put the coach's figure for an action in a badge, or empty the badge. */
export function showOdds(badge, advice, action) {
  const chance = advice?.[action];
  badge.classList.toggle("best", chance !== undefined && chance === Math.max(...Object.values(advice)));
  return put(badge, chance !== undefined && percent(chance));
}
