// What a card counter remembers of a hand. It follows events, and never judges whose turn it is or what is legal.

/** @typedef {ReturnType<typeof import("./checks.js").readRules>} Rules */

const FULL = 7; // as a rank's room, it stands for the whole hand
export const sum = (/** @type {number[]} */ numbers) => numbers.reduce((total, each) => total + each, 0);

/** One seat's hand, from outside. Its room for a suit or rank is how many of its newest cards could have it. */
class Seat {
  /** @param {number} size @param {number[]} pack */
  constructor(size, pack) {
    this.size = this.fresh = size;
    this.bluffs = 0;
    this.mayHold = pack.map(Boolean);
    this.lastPool = pack; // the last that it took a card from
    this.suitRoom = Array(4).fill(size);
    this.rankRoom = Array(13).fill(Math.min(size, FULL));
  }

  /** @param {number[]} pool */
  take(pool) {
    this.size++;
    this.fresh++;
    for (let suit = 0; suit < 4; suit++) this.suitRoom[suit]++;
    for (let rank = 0; rank < 13; rank++) this.rankRoom[rank] = Math.min(this.rankRoom[rank] + 1, FULL);
    if (pool !== this.lastPool) this.mayHold = this.mayHold.map((may, card) => may || pool[card] > 0);
    this.lastPool = pool;
  }

  /** @param {number} card @param {boolean} wild @param {boolean} onlyFromPool */
  play(card, wild, onlyFromPool) {
    const { suitRoom, rankRoom } = this;
    const forSuit = wild ? this.size : suitRoom[card % 4];
    // The card was among the newest `depth`. If there was no room for it, the seat had drawn on purpose.
    const depth = rankRoom[card >> 2] === FULL ? forSuit : Math.min(forSuit, rankRoom[card >> 2]);
    const left = --this.size;
    for (let suit = 0; suit < 4; suit++) suitRoom[suit] = depth ? suitRoom[suit] - +(suitRoom[suit] >= depth) : left;
    for (let rank = 0; rank < 13; rank++) {
      const room = rankRoom[rank];
      rankRoom[rank] = depth ? room - +(room >= depth && (room < FULL || left < FULL)) : Math.min(left, FULL);
    }
    this.bluffs = Math.min(this.bluffs + +!depth, 7);
    this.fresh = Math.min(this.fresh - +onlyFromPool, left);
  }
}

/** The whole table, as the bot has followed it. Piles hold the copies of each card id. */
export class Counter {
  discards = Array(52).fill(0);
  /** The cards that the bot has drawn since the last reshuffle. */
  took = new Set();
  turn = { seat: -1, drawn: 0, fitted: 0, called: 0 };
  hand = { direction: 1, penalty: 0, passes: 0, reshuffles: 0 };

  /** @param {Rules} rules @param {number[]} sizes @param {number} top */
  constructor(rules, sizes, top) {
    this.rules = rules;
    this.top = top;
    this.suit = top % 4;
    this.seats = sizes.map((size) => new Seat(size, rules.pack));
    this.stock = sum(rules.pack) - sum(sizes) - 1;
    this.pool = rules.pack; // the stock at the last reshuffle
    this.wild = rules.codes.wild_rank - 1;
  }

  /** Returns this turn's record, which is blank unless `seat` has begun it. @param {number} seat */
  turnOf(seat) {
    return seat === this.turn.seat ? this.turn : { seat, drawn: 0, fitted: 0, called: 0 };
  }

  noteActionCard() {
    if ((this.top >> 2) + 1 === this.rules.codes.reverse_rank) this.hand.direction *= -1;
    this.hand.penalty = Math.min(this.hand.penalty + this.rules.penalties[this.top], 104);
  }

  /** Follows one event. `action` is a card or a suit, and `cards` are those that the bot drew.
   * @param {{ kind: string, seat: number, action: number, drew: number, cards: number[] }} event */
  follow({ kind, seat, action, drew, cards }) {
    const { codes, pack, penalties } = this.rules;
    const mover = this.seats[seat];
    const turn = this.turnOf(seat);
    const rank = this.top >> 2;
    this.turn = turn;
    const pays = kind === "draw" && this.hand.penalty > 0;
    if (kind === "play") {
      mover.play(action, action >> 2 === this.wild, this.pool[action] === codes.decks);
      this.discards[this.top]++;
      this.top = action;
      this.suit = action % 4;
      this.noteActionCard();
    } else if (kind === "suit") this.suit = action;
    else if (kind === "call") turn.called = 1;
    else if (kind === "pass") this.noteStuck(mover);
    else if (pays) {
      const allAnswer = [0, 1, 2, 3].every((suit) => penalties[4 * rank + suit] || !pack[4 * rank + suit]);
      if (codes.stacking && allAnswer) mover.rankRoom[rank] = 0;
      this.hand.penalty = 0;
    }
    // If these cards span a reshuffle, those that are not among the discards came before it.
    const drawn = [...cards].sort((a, b) => +(this.discards[a] > 0) - +(this.discards[b] > 0));
    const fits = (/** @type {number} */ card) => [rank, this.wild].includes(card >> 2) || card % 4 === this.suit;
    for (let at = 0; at < drew; at++) {
      if (kind === "draw" && !pays) {
        this.noteStuck(mover);
        turn.drawn++;
        if (at < drawn.length) turn.fitted |= +fits(drawn[at]);
      }
      if (this.stock === 0) this.reshuffle();
      this.stock--;
      mover.take(this.pool);
      if (this.hand.reshuffles && at < drawn.length) this.took.add(drawn[at]);
    }
    if (kind === "play" || kind === "draw") this.hand.passes = 0;
    if (kind === "pass" && !turn.drawn) this.hand.passes++;
    if (pays || kind === "pass" || kind === "suit" || (kind === "play" && action >> 2 !== this.wild)) turn.seat = -1;
  }

  /** Records that a seat acts as if nothing that it holds fits. @param {Seat} mover */
  noteStuck(mover) {
    const keptWild = mover.size === 1 && !this.rules.codes.finish_on_eight;
    if (this.top >> 2 !== this.wild) mover.rankRoom[this.top >> 2] = 0;
    if (!keptWild) mover.rankRoom[this.wild] = 0;
    mover.suitRoom[this.suit] = 0;
  }

  reshuffle() {
    for (const seat of this.seats) {
      seat.mayHold = seat.mayHold.map((may, card) => may && this.offThePile(card) > 0);
      seat.fresh = 0;
    }
    [this.pool, this.stock, this.discards] = [this.discards, sum(this.discards), Array(52).fill(0)];
    this.took.clear();
    this.hand.reshuffles++;
  }

  /** Returns how many copies of a card are in the hands and the stock. @param {number} card */
  offThePile(card) {
    return this.rules.pack[card] - this.discards[card] - +(card === this.top);
  }

  /** Returns the copies of each card that are in other hands, since they cannot be in the stock.
   * @param {number[]} mine */
  held(mine) {
    const mayBeInStock = this.pool.map((copies, card) => this.stock && Math.max(copies - +this.took.has(card), 0));
    return mine.map((copies, card) => Math.max(this.offThePile(card) - copies - mayBeInStock[card], 0));
  }
}
