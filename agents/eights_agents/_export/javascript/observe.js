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
  const [deals, readCard] = [kind === "deal", cardOf(rules)];
  if (deals !== (field === "events[0]")) refuse(field, "is out of place: events start with this hand's deal");
  const readAction = kind === "suit" ? readSuit : deals || kind === "play" ? readCard : () => 0;
  const listed = Array.isArray(event.cards) ? event.cards.length : 0;
  const drew = whole(`${field}.drew`, event.drew ?? (listed || +(kind === "draw")), +deals, 104);
  const own = seat === me && !deals;
  const cards = own ? list(`${field}.cards`, event.cards ?? [], readCard) : [];
  if (own && listed !== drew) refuse(`${field}.cards`, "must list what the bot drew");
  return { field, kind, seat, action: readAction(`${field}.action`, event.action), drew, cards, given: event };
}

/** Returns the count after the events. @type {(events: unknown, rules: Rules, me: number) => Counter} */
function replay(events, rules, me) {
  const [deal, ...moves] = list("events", events, (field, event) => readEvent(field, event, rules, me));
  if (!deal) refuse("events", "must start with this hand's deal, or be left out");
  const count = new Counter(rules, Array(rules.codes.players).fill(deal.drew), deal.action);
  if (model.options.starter.choices?.[rules.codes.starter] === "acts") count.noteActionCard();
  const mayReshuffle = model.options.empty_stock.choices?.[rules.codes.empty_stock] === "reshuffle";
  for (const event of moves) {
    const before = count.hand.reshuffles;
    if (event.kind === "play" && count.offThePile(event.action) < 1) refuse(event.field, "plays a card twice");
    count.follow(event);
    if (event.given.reshuffled && count.hand.reshuffles === before) {
      if (count.stock) refuse(`${event.field}.reshuffled`, `cannot be true, with ${count.stock} cards in the stock`);
      count.reshuffle();
    }
    if (count.stock < 0 || (count.hand.reshuffles && !mayReshuffle)) refuse(event.field, "draws from an empty stock");
  }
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

/** Returns the count, once it agrees with the other facts.
 * @param {Facts} facts @param {Rules} rules @param {number[]} hand @param {number} top @param {number} suit */
function counted({ events, discards, stock_size, hand_sizes, seat, direction, penalty }, rules, hand, top, suit) {
  const count = events ? replay(events, rules, seat) : new Counter(rules, hand_sizes, top);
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
  count.hand.direction = direction === 1 || direction === -1 ? direction : mustBe("direction", "1 or -1", direction);
  count.hand.penalty = whole("penalty", penalty, 0, 104);
  return { count, stock };
}

/** Returns the inputs of policy.onnx, the ids of the legal moves, and the observation's parts by name.
 * @param {Facts} facts */
export function read(facts) {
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
  const { count, stock } = counted(facts, rules, hand, top, suit);

  const [seats, held] = [[...count.seats.slice(me), ...count.seats.slice(0, me)], count.held(hand)];
  const holders = held.map((copies, card) => seats.filter((seat, place) => copies && place && seat.mayHold[card]));
  const { drawn, fitted, called } = count.turnOf(me);
  /** @type {Record<string, number | number[]>} */
  const parts = { ...rules.codes, ...rules.lists, hand, discards: count.discards, held, drawn, fitted, called };
  Object.assign(parts, {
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
    stock_size: stock,
    dealer: (whole("dealer", facts.dealer ?? facts.events?.[0].seat ?? me, 0, players - 1) - me + players) % players,
    reversed: +(count.hand.direction < 0),
    naming: +naming,
    penalty: count.hand.penalty,
    passes: Math.min(count.hand.passes, 8),
    reshuffles: Math.min(count.hand.reshuffles, 7),
    moves_left: Math.max(max_moves + 1 - (facts.events?.length ?? 1), 1),
    hands_left: Math.max(max_hands - 1 - whole("hand_number", facts.hand_number ?? 0, 0), 0),
  });
  const [observation, mask] = [new Float32Array(model.size), new Float32Array(model.moves.length)];
  for (const [name, values] of Object.entries(parts)) {
    let [at, digits] = model.parts[name];
    for (const value of Array.isArray(values) ? values : [values]) {
      for (let digit = digits; digit--; ) observation[at++] = digits > 1 ? (value >> (3 * digit)) & 7 : value;
    }
  }
  // Drawing on purpose loses badly for a bot that cannot count cards, so it then plays a card if it can.
  const mustPlay = !facts.events && !facts.discards && legal.some((id) => id < 52);
  for (const id of legal) mask[id] = +!(mustPlay && ["draw", "pass"].includes(model.moves[id]));
  return { inputs: { observation, mask }, legal, parts };
}
