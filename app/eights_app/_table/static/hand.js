// The cards at the near edge of the table. Their box never changes size, so that nothing around it moves:
// more cards get smaller and take more rows.

import { arranged, cardFace, cardName } from "./cards.js";
import { el, keep, settle } from "./dom.js";

const STRIP = 30, NARROWEST_STRIP = 24; // pixels of each card left uncovered, for a finger
const SMALLEST_CARD = 44; // pixels high; if that is not enough, the box scrolls
const TALLEST_CARD = 0.3; // of the box's width
const SHAPE = 1.4;
const ROW_STEP = 0.52; // of a card's height

/** The fewest rows, and so the largest cards, that leave enough of each in sight. */
function fit(cards, boxWidth, boxHeight) {
  const heightIn = (rows) => Math.min(boxWidth * TALLEST_CARD, boxHeight / (1 + (rows - 1) * ROW_STEP));
  for (let rows = 1; ; rows++) {
    const height = Math.max(SMALLEST_CARD, heightIn(rows)), strip = heightIn(rows + 1) < SMALLEST_CARD ? NARROWEST_STRIP : STRIP;
    const width = height / SHAPE, columns = Math.ceil(cards / rows);
    const step = Math.min(width + 8, (boxWidth - width) / Math.max(1, columns - 1));
    if (step >= Math.max(strip, width * 0.36) || columns === 1) return { rows, columns, width, height, step };
  }
}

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
  show(cards, playable, advised) {
    const before = this.#cards, added = [];
    this.#cards = new Map();
    for (const card of arranged(cards)) {
      const key = this.#cards.has(`${card}`) ? `${card} again` : `${card}`;
      const node = before.get(key) ?? this.#make(card);
      if (!before.has(key)) added.push(node);
      this.#cards.set(key, node);
      this.#mark(node, card, playable, advised);
    }
    keep(this.element, [...this.#cards.values()]);
    const focused = this.#buttons.find((node) => node === document.activeElement);
    this.#makeTabStop(focused ?? this.firstPlayable() ?? this.#buttons[0]);
    this.#layOut();
    this.#reveal(this.find(advised));
    return added;
  }

  firstPlayable() {
    return this.element.querySelector(".playable");
  }

  find(card) {
    return this.#cards.get(`${card} again`) ?? this.#cards.get(`${card}`);
  }

  #reveal(node) {
    const box = this.element, before = box.scrollTop;
    if (node && box.matches(".overfull")) box.scrollTop = parseFloat(node.style.top) - box.clientHeight / 3;
    if (box.scrollTop !== before) settle(box);
  }

  #make(card) {
    const onclick = () => this.choose(card), onfocus = (event) => this.#makeTabStop(event.target);
    return el("button.card", { type: "button", "data-card": card, onclick, onfocus }, cardFace(card));
  }

  #mark(node, card, playable, advised) {
    const fits = playable?.includes(card) ?? false;
    node.classList.toggle("playable", fits);
    node.classList.toggle("unplayable", Boolean(playable) && !fits);
    node.classList.toggle("advised", card === advised);
    node.setAttribute("aria-disabled", !fits);
    node.setAttribute("aria-label", cardName(card) + (card === advised ? ", the coach's choice" : ""));
  }

  #makeTabStop(stop) {
    for (const node of this.#buttons) node.tabIndex = node === stop ? 0 : -1;
  }

  #layOut() {
    const nodes = this.#buttons;
    if (!nodes.length || !this.element.isConnected) return;
    const box = this.element, padding = parseFloat(getComputedStyle(box).paddingTop);
    const boxWidth = box.clientWidth, boxHeight = box.clientHeight - padding;
    const { rows, columns, width, height, step } = fit(nodes.length, boxWidth, boxHeight);
    const spare = boxHeight - height * (1 + (rows - 1) * ROW_STEP);
    const places = () => `${nodes.map((node) => node.style.cssText)}`, before = places();
    nodes.forEach((node, index) => {
      const row = Math.floor(index / columns), inRow = Math.min(columns, nodes.length - row * columns);
      node.style.setProperty("--card", `${width}px`);
      node.style.left = `${(boxWidth - width - step * (inRow - 1)) / 2 + step * (index % columns)}px`;
      node.style.top = `${padding + Math.max(0, spare / 2) + row * height * ROW_STEP}px`;
    });
    if (places() !== before) settle(box);
    box.classList.toggle("crowded", rows > 1);
    box.classList.toggle("overfull", spare < -1);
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
