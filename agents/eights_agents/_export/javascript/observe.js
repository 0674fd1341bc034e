// Turns a game's plain facts into the observation and mask, and refuses facts that cannot all be true.
import { CARDS, list, mustBe, object, oneOf, readRules, refuse, whole } from "./checks.js";
import { Counter, sum } from "./counting.js";
import model from "./model.js";

export const FIELDS =
  "rules seat hand top suit hand_sizes legal scores events discards stock_size direction penalty dealer hand_number".split(
    " ",
  );
const NAME_SUIT = model.moves.indexOf("clubs");
const KINDS = ["deal", "play", "draw", "pass", "suit", "call"];
const [readKind, readSuit] = [oneOf(KINDS), oneOf(model.moves.slice(NAME_SUIT, NAME_SUIT + 4))];
const readAnyCard = oneOf(CARDS, "a card, such as 9H or TS");
const readMove = oneOf(model.moves, "a card, a suit, draw, pass or call");

/** @typedef {import("./counting.js").Rules} Rules */
/** @typedef {import("./eights.js").Facts} Facts */
/** @typedef {import("./eights.js").GameEvent} GameEvent */
/** @typedef {Map<number, { under: string, seen: GameEvent[], count: Counter }>} Replays Each seat's last replay. */

/** @type {(rules: Rules) => (field: string, value: unknown) => number} */
const cardOf = (rules) => (field, value) => {
  const card = readAnyCard(field, value);
  return rules.pack[card] ? card : mustBe(field, "a card of the pack", value);
};
/** Returns the copies of each card id. @param {number[]} cards */
function pileOf(cards) {
  const pile = CARDS.map(() => 0);
  for (const card of cards) pile[card]++;
  return pile;
}
const oneHot = (/** @type {number} */ at) => [...Array(at).fill(0), 1];

/** @param {string} field @param {unknown} given @param {Rules} rules @param {number} me */
function readEvent(field, given, rules, me) {
  const event = object(field, given);
  const kind = KINDS[readKind(`${field}.kind`, event.kind)];
  const seat = whole(`${field}.seat`, event.seat, 0, rules.codes.players - 1);
  const deals = kind === "deal";
  const readCard = cardOf(rules);
  if (deals !== (field === "events[0]")) refuse(field, "is out of place: events start with this hand's deal");
  const readAction = kind === "suit" ? readSuit : deals || kind === "play" ? readCard : () => 0;
  const listed = Array.isArray(event.cards) ? event.cards.length : 0;
  const drew = whole(`${field}.drew`, event.drew ?? (listed || +(kind === "draw")), +deals, 104);
  const own = seat === me && !deals;
  const cards = own ? list(`${field}.cards`, event.cards ?? [], readCard) : [];
  if (own && listed !== drew) refuse(`${field}.cards`, "must list what the bot drew");
  return { field, kind, seat, action: readAction(`${field}.action`, event.action), drew, cards, given: event };
}

/** @type {(given: unknown, rules: Rules, me: number) => Counter} */
function dealt(given, rules, me) {
  const deal = readEvent("events[0]", given, rules, me);
  const count = new Counter(rules, Array(rules.codes.players).fill(deal.drew), deal.action);
  if (model.options.starter.choices?.[rules.codes.starter] === "acts") count.noteActionCard();
  return count;
}

/** A game may change its events in place. @type {(event: GameEvent) => GameEvent} */
const copyOf = ({ kind, seat, action, drew, cards, reshuffled }) => ({
  kind,
  seat,
  action,
  drew,
  cards: Array.isArray(cards) ? [...cards] : [],
  reshuffled,
});

/** @type {(copy: GameEvent, event?: GameEvent) => boolean} */
function isCopyOf({ kind, seat, action, drew, cards = [], reshuffled }, event) {
  if (kind !== event?.kind || seat !== event.seat || action !== event.action || drew !== event.drew) return false;
  if (reshuffled !== event.reshuffled || cards.length !== (event.cards?.length ?? 0)) return false;
  return cards.every((card, at) => card === event.cards?.[at]);
}

/** Returns the count after the events. If they only add to the seat's last replay, it goes on from there.
 * @type {(events: Facts["events"], rules: Rules, me: number, replays: Replays) => Counter} */
function replay(events, rules, me, replays) {
  if (!Array.isArray(events)) mustBe("events", "a list", events);
  if (events.length === 0) refuse("events", "must start with this hand's deal, or be left out");
  const under = JSON.stringify(rules);
  const last = replays.get(me);
  replays.delete(me); // a bad event leaves its count half changed
  const goesOn = last?.under === under && last.seen.every((copy, at) => isCopyOf(copy, events[at]));
  const { count, seen } = goesOn ? last : { count: dealt(events[0], rules, me), seen: [copyOf(events[0])] };
  const mayReshuffle = model.options.empty_stock.choices?.[rules.codes.empty_stock] === "reshuffle";
  for (let at = seen.length; at < events.length; at++) {
    const event = readEvent(`events[${at}]`, events[at], rules, me);
    const before = count.hand.reshuffles;
    if (event.kind === "play" && count.offThePile(event.action) < 1) refuse(event.field, "plays a card twice");
    count.follow(event);
    if (event.given.reshuffled && count.hand.reshuffles === before) {
      if (count.stock) refuse(`${event.field}.reshuffled`, `cannot be true, with ${count.stock} cards in the stock`);
      count.reshuffle();
    }
    if (count.stock < 0 || (count.hand.reshuffles && !mayReshuffle)) refuse(event.field, "draws from an empty stock");
    seen.push(copyOf(events[at]));
  }
  replays.set(me, { under, seen, count });
  return count;
}

/** Returns the legal moves' ids, whether they name a suit, and the suit in force.
 * @param {Facts} facts @param {Rules} rules @param {number[]} hand @param {number} top */
function readTurn(facts, { codes }, hand, top) {
  const legal = list("legal", facts.legal, readMove);
  if (legal.length === 0) refuse("legal", "must have a move");
  const isWild = (top >> 2) + 1 === codes.wild_rank;
  const naming = legal.some((id) => id >= NAME_SUIT && id < NAME_SUIT + 4);
  for (const [at, id] of legal.entries()) {
    const canName = isWild && id >= NAME_SUIT && id < NAME_SUIT + codes.suits;
    if (naming && !canName) refuse(`legal[${at}]`, "must be a suit of the pack, with a wild card on top");
    if (id < 52 && !hand[id]) refuse(`legal[${at}]`, "is not in hand");
  }
  const named = isWild && !naming;
  const suit = facts.suit === undefined && !named ? top % 4 : readSuit("suit", facts.suit);
  if (named ? suit >= codes.suits : suit !== top % 4) mustBe("suit", named ? "in the pack" : "that of top", facts.suit);
  return { legal, naming, suit };
}

/** Returns the facts that follow from the count, once it agrees with those that are given.
 * @param {Facts} facts @param {Counter} count @param {number[]} hand @param {number} top @param {number} suit */
function reconciled({ events, discards, stock_size, hand_sizes, direction, penalty }, count, hand, top, suit) {
  const { rules } = count;
  const under = discards ? pileOf(list("discards", discards, cardOf(rules))) : count.discards;
  if (!events) Object.assign(count, { discards: under, suit, stock: count.stock - sum(under) });
  if (count.stock < 0) refuse("hand_sizes", "add up to more cards than are left in the pack");
  const stock = whole("stock_size", stock_size ?? count.stock, 0, events || discards ? 104 : count.stock);
  const told = { top: CARDS[top], suit: model.moves[NAME_SUIT + suit], hand_sizes, stock_size: stock };
  const found = [
    CARDS[count.top],
    model.moves[NAME_SUIT + count.suit],
    count.seats.map(({ size }) => size),
    count.stock,
  ];
  for (const [at, [field, value]] of Object.entries(events || discards ? told : {}).entries()) {
    if (`${value}` !== `${found[at]}`) mustBe(field, `${found[at]} by the ${events ? "events" : "discards"}`, value);
  }
  if (`${under}` !== `${count.discards}`) refuse("discards", "do not agree with the events");
  const extra = hand.findIndex((copies, card) => copies > count.offThePile(card));
  if (extra >= 0) refuse(hand[extra] ? "hand" : "discards", `makes more of ${CARDS[extra]} than the pack has`);

  // Without events, only rules that have no such cards can do without these.
  if (events || !rules.codes.reverse_rank) direction ??= count.hand.direction;
  if (events || !sum(rules.penalties)) penalty ??= count.hand.penalty;
  if (direction !== 1 && direction !== -1) mustBe("direction", "1 or -1", direction);
  return { stock_size: stock, reversed: +(direction < 0), penalty: whole("penalty", penalty, 0, 104) };
}

/** @type {(observation: Float32Array, name: string, given: number | number[]) => void} */
function write(observation, name, given) {
  const { 0: start, 1: digits } = model.parts[name];
  const values = Array.isArray(given) ? given : [given];
  if (digits === 1) return observation.set(values, start);
  for (let at = 0; at < values.length * digits; at++) {
    observation[start + at] = (values[Math.floor(at / digits)] >> (3 * (digits - 1 - (at % digits)))) & 7;
  }
}

/** Returns the inputs of policy.onnx, the ids of the legal moves, and the observation's parts by name.
 * @param {Facts} facts @param {Replays} replays */
export function read(facts, replays = new Map()) {
  object("facts", facts, FIELDS);
  const sizes = list("hand_sizes", facts.hand_sizes, (field, size) => whole(field, size, 1, 104));
  if (sizes.length < 2 || sizes.length > 8) mustBe("hand_sizes", "a list for 2 to 8 seats", sizes);
  const rules = readRules(facts.rules, sizes.length);
  const { players, max_moves, max_hands } = rules.codes;
  const scores = list("scores", facts.scores ?? Array(players).fill(0), (field, n) => whole(field, n, 0, 8 ** 6 - 1));
  for (const [field, { length }] of Object.entries({ hand_sizes: sizes, scores })) {
    if (length !== players) refuse(field, `must have a number for each of ${players} players`);
  }
  const [me, top] = [whole("seat", facts.seat, 0, players - 1), cardOf(rules)("top", facts.top)];
  const hand = pileOf(list("hand", facts.hand, cardOf(rules)));
  if (sum(hand) !== sizes[me]) mustBe(`hand_sizes[${me}]`, `${sum(hand)}, the cards in hand`, sizes[me]);
  const { legal, naming, suit } = readTurn(facts, rules, hand, top);
  const count = facts.events ? replay(facts.events, rules, me, replays) : new Counter(rules, sizes, top);
  const agreed = reconciled(facts, count, hand, top, suit);

  const [seats, held] = [[...count.seats.slice(me), ...count.seats.slice(0, me)], count.held(hand)];
  const holders = held.map((copies, card) => seats.filter((seat, place) => copies && place && seat.mayHold[card]));
  const { drawn, fitted, called } = count.turnOf(me);
  /** @type {Record<string, number | number[]>} */
  const parts = { ...rules.codes, ...rules.lists, hand, discards: count.discards, held, drawn, fitted, called };
  Object.assign(parts, agreed, {
    holder: holders.map((some) => (some.length === 1 ? seats.indexOf(some[0]) : 0)),
    top_rank: oneHot(top >> 2),
    top_suit: oneHot(top % 4),
    suit: oneHot(suit),
    hand_sizes: seats.map((seat) => seat.size),
    fresh: seats.map((seat) => seat.fresh),
    bluffs: seats.map((seat) => seat.bluffs),
    suit_room: seats.flatMap((seat) => seat.suitRoom),
    rank_room: seats.flatMap((seat) => seat.rankRoom),
    scores: [...scores.slice(me), ...scores.slice(0, me)],
    dealer: (whole("dealer", facts.dealer ?? facts.events?.[0].seat ?? me, 0, players - 1) - me + players) % players,
    naming: +naming,
    passes: Math.min(count.hand.passes, 8),
    reshuffles: Math.min(count.hand.reshuffles, 7),
    moves_left: Math.max(max_moves + 1 - (facts.events?.length ?? 1), 1),
    hands_left: Math.max(max_hands - 1 - whole("hand_number", facts.hand_number ?? 0, 0), 0),
  });
  const [observation, mask] = [new Float32Array(model.size), new Float32Array(model.moves.length)];
  for (const name in parts) write(observation, name, parts[name]);
  // Drawing on purpose loses badly for a bot that cannot count cards, so it then plays a card if it can.
  const mustPlay = !facts.events && !facts.discards && legal.some((id) => id < 52);
  for (const id of legal) mask[id] = +!(mustPlay && ["draw", "pass"].includes(model.moves[id]));
  return { inputs: { observation, mask }, legal, parts };
}
