// Reads the values that a game gives. Whatever is wrong throws an error that names its field.
import model from "./model.js";

/** @type {(field: string, problem: string) => never} */
export function refuse(field, problem) {
  throw Object.assign(new Error(`${field} ${problem}`), { field });
}

/** @type {(field: string, wanted: string, value: unknown) => never} */
export const mustBe = (field, wanted, value) =>
  refuse(
    field,
    `must be ${wanted}, not ${["object", "string"].includes(typeof value) ? JSON.stringify(value) : String(value)}`,
  );

/** Returns a function that gives a value's index among the choices, in any letter case, and with 10 for T.
 * @type {(choices: unknown[], wanted?: string) => (field: string, value: unknown) => number} */
export function oneOf(choices, wanted = `one of ${choices.map(String).join(", ")}`) {
  const plain = (/** @type {unknown} */ value) => String(value).trim().toLowerCase().replace("10", "t");
  const indices = new Map(choices.flatMap((choice, at) => [choice, plain(choice)].map((key) => [key, at])));
  return (field, value) => indices.get(value) ?? indices.get(plain(value)) ?? mustBe(field, wanted, value);
}

/** @type {(field: string, value: unknown, low: number, high?: number) => number} */
export const whole = (field, value, low, high = Number.MAX_SAFE_INTEGER) =>
  Number.isInteger(value) && Number(value) >= low && Number(value) <= high
    ? Number(value)
    : mustBe(field, `a whole number from ${low} to ${high}`, value);

/** @type {<T>(field: string, value: unknown, read: (field: string, item: unknown) => T) => T[]} */
export const list = (field, value, read) =>
  Array.isArray(value) ? [...value].map((item, at) => read(`${field}[${at}]`, item)) : mustBe(field, "a list", value);

/** Returns an object, once it is sure that no key is misspelt.
 * @type {(field: string, value: unknown, keys?: string[]) => Record<string, unknown>} */
export function object(field, value, keys) {
  if (typeof value !== "object" || !value || Symbol.iterator in value) mustBe(field, "an object", value);
  const unknown = keys && Object.keys(value).find((key) => !keys.includes(key));
  if (unknown) refuse(`${field}.${unknown}`, `is unknown; there are ${keys.join(", ")}`);
  return /** @type {Record<string, unknown>} */ (value);
}

export const CARDS = model.moves.slice(0, 52);
const RANKS = [...new Set(CARDS.map((card) => card[0]))];
const readRank = oneOf(RANKS);
const readRankOrCard = oneOf([...CARDS, ...RANKS], "keyed by ranks or cards, such as 2 or QS");
const OPTIONS = Object.entries(model.options).map(([name, option]) => ({
  ...option,
  name,
  readChoice: option.choices && oneOf(option.choices),
}));

/** Returns the rules as the observation codes them, where a rank is 1 for the 2, and 0 for none. By card, `pack` has
 * the copies in play and `penalties` the cards that it makes the next player draw.
 * @param {unknown} given @param {number} players */
export function readRules(given, players) {
  /** @type {Record<string, unknown>} */
  const fields = { players, ...object("rules", given, Object.keys(model.options)) };
  const { ranks: inPack = RANKS, penalty_cards: named } = fields;
  /** @type {Record<string, number>} */
  const codes = {};
  for (const { name, usual, readChoice, low, high, nullable } of OPTIONS) {
    const { [name]: value = usual } = fields;
    // `ranks` and `penalty_cards` have neither choices nor a range, and are read below.
    if (readChoice) codes[name] = readChoice(`rules.${name}`, value);
    else if (low >= 0) codes[name] = nullable && value === null ? 0 : whole(`rules.${name}`, value, low, high);
  }
  const present = (String(inPack).match(/10|[^\s,]/g) ?? []).map((rank) => readRank("rules.ranks", rank));
  const ranks = RANKS.map((_, rank) => +present.includes(rank));
  const pack = CARDS.map((_, card) => ranks[card >> 2] * +(card % 4 < codes.suits) * codes.decks);
  const roles = ["wild_rank", "skip_rank", "reverse_rank", "draw_two_rank"];
  for (const [at, name] of roles.entries()) {
    const free = ranks[codes[name] - 1] && !roles.slice(0, at).some((other) => codes[other] === codes[name]);
    if (!free && (codes[name] || at === 0)) refuse(`rules.${name}`, "must be a rank of the pack with no other role");
  }

  const entries = Object.entries(object("rules.penalty_cards", named ?? {})).map(([key, cards]) => {
    const [field, index] = [`rules.penalty_cards.${key}`, readRankOrCard("rules.penalty_cards", key)];
    const card = index < 52 ? index : 4 * (index - 52);
    const taken = roles.slice(0, 3).some((name) => codes[name] === (card >> 2) + 1);
    if (taken || !pack[card]) refuse(field, "must be in the pack, and have no other role");
    return /** @type {const} */ ([index, whole(field, cards, 1, model.options.penalty_cards.high)]);
  });
  const byKey = new Map(entries);
  const twos = CARDS.map((_, card) => 2 * +((card >> 2) + 1 === codes.draw_two_rank));
  let listed = CARDS.map((_, card) => byKey.get(card) ?? byKey.get(52 + (card >> 2)) ?? 0);
  const penalties = listed.map((cards, card) => pack[card] && (cards || twos[card]));

  // The observation spells penalties in the oldest options that can express them.
  const first = penalties.findIndex(Boolean) >> 2;
  if (pack.every(Boolean) && codes.wild_rank === RANKS.indexOf("8") + 1) {
    if (first < 0) codes.stacking = 1;
    const oneRank = penalties.every((cards, card) => cards === 2 * +(card >> 2 === first));
    if (oneRank && codes.stacking) codes.draw_two_rank = first + 1;
  }
  listed = listed.map((cards, card) => (cards === 2 && (card >> 2) + 1 === codes.draw_two_rank ? 0 : cards));
  return { codes, lists: { ranks, penalty_cards: listed }, pack, penalties };
}
