// The ids of cards and actions, their names, and their pictures.

import { el, svg } from "./dom.js";

export const DRAW = 52, PASS = 53, NAME_SUIT = 54, CALL = 58;
export const SUITS = ["clubs", "diamonds", "hearts", "spades"];
const RANKS = ["2", "3", "4", "5", "6", "7", "8", "9", "10", "J", "Q", "K", "A"];
const RANK_WORDS = { J: "jack", Q: "queen", K: "king", A: "ace" };

export const isCard = (action) => action < DRAW;
export const suitOf = (card) => card % 4;
const rankOf = (card) => RANKS[card >> 2];
export const cardName = (card) => `${RANK_WORDS[rankOf(card)] ?? rankOf(card)} of ${SUITS[suitOf(card)]}`;
const colour = (suit) => (suit === 1 || suit === 2 ? "red" : "black");

let wildRank; // of the rules on show

/** Takes a rank as the rules spell it, and returns its four cards in the order of a hand. */
export function setWildRank(rank) {
  wildRank = rank === "T" ? "10" : rank;
  return [0, 1, 3, 2].map((suit) => 4 * RANKS.indexOf(wildRank) + suit);
}

/** By suit with the colours alternating, and the wild cards last. */
export function arranged(cards) {
  const place = (card) => (rankOf(card) === wildRank ? 400 : 0) + [0, 100, 300, 200][suitOf(card)] + card;
  return cards.toSorted((a, b) => place(a) - place(b));
}

// Drawn rather than typed, because fonts differ and phones turn suit symbols into emoji. Each spans -10 to 10.
const SHAPES = [
  "M0-10a4.7 4.7 0 0 1 3.6 7.7A4.7 4.7 0 1 1 1 4Q1.2 8 3.6 10H-3.6Q-1.2 8-1 4A4.7 4.7 0 1 1-3.6-2.3A4.7 4.7 0 0 1 0-10Z",
  "M0-10.5Q3.5-4.5 8.2 0Q3.5 4.5 0 10.5Q-3.5 4.5-8.2 0Q-3.5-4.5 0-10.5Z",
  "M0 10C-2.5 5-9.6 1-9.6-4.4C-9.6-10.5-1.5-11 0-4.8C1.5-11 9.6-10.5 9.6-4.4C9.6 1 2.5 5 0 10Z",
  "M0-10.5C2.5-5.5 9.2-2.5 9.2 2.4C9.2 7.4 3 8 .9 4.2Q1.2 8 3.6 10H-3.6Q-1.2 8-.9 4.2C-3 8-9.2 7.4-9.2 2.4C-9.2-2.5-2.5-5.5 0-10.5Z",
];
const CROWNS = {
  J: "M-9 8V4H-5Q-9-4-16 0Q-16-13-3-3Q-7-9 0-15Q7-9 3-3Q16-13 16 0Q9-4 5 4H9V8Z",
  Q: "M-14 8L-19-6L-10 0L-8-10L-3-2L0-13L3-2L8-10L10 0L19-6L14 8Z",
  K: "M-15 8L-18-9L-8-1L0-13L8-1L18-9L15 8Z",
};

const sides = (...rows) => rows.flatMap((y) => [[-1, y], [1, y]]);
const PIPS = {
  2: [[0, -1], [0, 1]],
  3: [[0, -1], [0, 0], [0, 1]],
  4: sides(-1, 1),
  5: [...sides(-1, 1), [0, 0]],
  6: sides(-1, 0, 1),
  7: [...sides(-1, 0, 1), [0, -0.5]],
  8: [...sides(-1, 0, 1), [0, -0.5], [0, 0.5]],
  9: [...sides(-1, -1 / 3, 1 / 3, 1), [0, 0]],
  10: [...sides(-1, -1 / 3, 1 / 3, 1), [0, -2 / 3], [0, 2 / 3]],
};

function pip(suit, x, y, scale, turned = false) {
  return svg("path", { d: SHAPES[suit], transform: `translate(${x} ${y}) scale(${turned ? -scale : scale})` });
}

function middle(rank, suit) {
  if (rank === wildRank) {
    const star = [0, 45].map((angle) =>
      svg("rect", { class: "gilt", x: 30, y: 50, width: 40, height: 40, rx: 3, transform: `rotate(${angle} 50 70)` }));
    return [star, svg("circle", { class: "paper", cx: 50, cy: 70, r: 18 }), pip(suit, 50, 70, 1.2)];
  }
  if (rank === "A") return pip(suit, 50, 70, 1.9);
  if (rank in CROWNS) {
    return [
      svg("rect", { class: "frame", x: 29, y: 27, width: 42, height: 86, rx: 5 }),
      svg("path", { class: "gilt", d: CROWNS[rank], transform: "translate(50 47) scale(.9)" }),
      svg("text", { x: 50, y: 83, "font-size": 29 }, rank),
      pip(suit, 50, 100, 0.75),
    ];
  }
  return PIPS[rank].map(([x, y]) => pip(suit, 50 + 13 * x, 70 + 35 * y, 0.8, y > 0));
}

export function cardFace(card) {
  const rank = rankOf(card), suit = suitOf(card);
  const narrow = rank === "10" ? { textLength: 24, lengthAdjust: "spacingAndGlyphs" } : {};
  const corner = (transform) =>
    svg("g", { transform }, svg("text", { x: 15.5, y: 28, "font-size": 27, ...narrow }, rank), pip(suit, 15.5, 43, 0.9));
  const attributes = { class: `face ${colour(suit)}`, viewBox: "0 0 100 140", "aria-hidden": "true" };
  return svg("svg", attributes, corner(null), corner("rotate(180 50 70)"), middle(rank, suit));
}

export function suitIcon(suit) {
  const attributes = { class: `suit ${colour(suit)}`, viewBox: "-11 -11 22 22", "aria-hidden": "true" };
  return svg("svg", attributes, svg("path", { d: SHAPES[suit] }));
}

const picture = (card) => ({ role: "img", "aria-label": cardName(card), "data-card": card });

export const faceUp = (card) => el("div.card", picture(card), cardFace(card));
export const faceDown = () => el("div.card.back");

/** A card small enough to sit in a sentence. */
export const chip = (card) => el(`span.chip.${colour(suitOf(card))}`, picture(card), rankOf(card), suitIcon(suitOf(card)));

/** A sentence from the server, in parts. `show` turns each card in it into a picture or its name. */
export function withCards(text, show = chip) {
  return text.split(/((?:10|[2-9JQKA])[♣♦♥♠])/).map((part, at) =>
    (at % 2 ? show(4 * RANKS.indexOf(part.slice(0, -1)) + "♣♦♥♠".indexOf(part.at(-1))) : part));
}
