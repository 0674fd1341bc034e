// A match in play: the prompt, the buttons, the keys and the end of a hand.

import { Board, fewMovesLeft } from "./board.js";
import { KEYS, MoveButtons } from "./buttons.js";
import { DRAW, NAME_SUIT, SUITS, cardName, isCard, setWildRank } from "./cards.js";
import { Coach } from "./coach.js";
import { button, closeDialogs, el, keep, openDialog, put, settle, show, speak, toast } from "./dom.js";
import { openHelp } from "./help.js";
import { claimKey } from "./input.js";
import { Moves } from "./moves.js";
import { paceControl, pause } from "./pacer.js";
import { Review } from "./review.js";
import { handSummary, scoreSheet, standIns } from "./sheet.js";
import { Voice, count, listed } from "./words.js";

function tagFor({ person, agent, standing_in, connected }) {
  if (!person) return standing_in ? `${agent} plays` : null;
  return agent ? "away" : connected ? null : "offline";
}

export class Play {
  #state; #sheetTimer; #moveButtons; #rejoining = false;

  constructor(send, leave, expert, signal) {
    this.send = send;
    this.leave = leave;
    this.board = new Board((action) => this.#choose(action));
    this.#moveButtons = new MoveButtons((action) => this.#choose(action));
    this.moves = new Moves(send);
    this.review = new Review(send);
    this.coach = new Coach(send, expert, () => this.#draw());
    this.board.aside.append(this.coach.element);
    show(this.board.element, [
      this.coach.menu,
      paceControl(),
      button("Scores", () => this.#openSheet()),
      button("Help", () => openHelp(this.#state)),
      button("Leave", () => this.#confirmLeaving()),
    ]);
    document.addEventListener("keydown", (event) => this.#key(event), { signal });
    signal.addEventListener("abort", () => clearTimeout(this.#sheetTimer));
  }

  get #voice() {
    return new Voice(this.#state.seats.map((seat) => seat.name), this.#state.you);
  }

  get #legal() {
    return this.#state.seats[this.#state.you].agent ? [] : this.#state.position.legal;
  }

  show(state) {
    const before = this.#state, moved = state.turn !== before?.turn;
    const couldMove = !moved && !this.#rejoining && this.#legal.length > 0;
    [this.#state, this.#rejoining] = [state, false];
    const canMove = this.#legal.length > 0;
    setWildRank(state.rules.wild_rank);
    if (moved) {
      // Only within a run of this player's own draws does a tap still mean what it did a moment ago.
      const { kind, seat } = state.history.at(-1);
      if (kind !== "draw" || seat !== state.you || !this.#legal.includes(DRAW)) settle(this.board.felt);
      clearTimeout(this.#sheetTimer);
      if (before?.phase === "result") closeDialogs();
      speak(this.#voice.sentence(state.history.at(-1)));
    }
    state.seats.forEach((seat, at) => before && seat.note && seat.note !== before.seats[at].note && toast(seat.note));
    this.moves.reach(state.turn, this.#legal);
    if (!canMove || !couldMove) this.coach.ask(canMove ? state.turn : null);
    this.#draw(moved && (Boolean(before) || state.history.length === 1));
    if (moved && state.phase === "result" && !state.seats[state.you].ready) {
      // The last card is left in sight for a moment before the sheet covers it.
      this.#sheetTimer = setTimeout(() => this.#openSheet(), before ? 1.6 * pause() : 0);
    }
    if (moved && state.phase === "result") speak(this.#prompt());
    if (canMove && !couldMove) {
      speak([this.#prompt(), fewMovesLeft(state.position)].filter(Boolean).join(". "));
      this.#focusChoice();
    }
    document.title = canMove ? "Your turn · Crazy Eights" : "Crazy Eights";
  }

  /** What was sent before may have been lost, so it may be sent again. */
  reconnected() {
    this.#rejoining = true;
    this.moves.forget();
    this.review.ask();
  }

  #draw(moved = false) {
    const { position, history, seats, you, goal, phase, results } = this.#state, over = phase === "result";
    const scene = {
      position, history, over, seat: you, voice: this.#voice, title: goal, advised: this.coach.move,
      tags: seats.map(tagFor),
      winners: over ? results.at(-1).winners : [],
      playable: this.#legal.length ? this.#legal : null,
      // However quickly the others move, what they did stays on show until this player has answered it.
      recent: over ? [] : history.slice(Math.max(0, history.findLastIndex((event) => event.seat === you))),
    };
    this.board.show(scene, moved);
    put(this.board.status, this.#prompt());
    this.board.status.classList.toggle("yours", over || this.#legal.length > 0);
    this.board.element.dataset.turn = this.#state.turn;

    const focused = this.board.actions.contains(document.activeElement) && document.activeElement.dataset.action;
    keep(this.board.actions, this.#buttons().filter(Boolean));
    if (focused) this.board.actions.querySelector(`[data-action="${focused}"]`)?.focus({ preventScroll: true });
  }

  #prompt() {
    const { position, seats, you, phase, results, winners } = this.#state, legal = this.#legal;
    if (seats[you].agent) return "You were away, so a bot is playing your cards.";
    if (phase === "result") {
      const awaited = seats.filter((seat) => !seat.agent && !seat.ready).map((seat) => seat.name);
      if (seats[you].ready) return awaited.length ? `Waiting for ${listed(awaited)}…` : "Dealing…";
      return this.#voice.outcome(results.at(-1), winners);
    }
    if (!legal.length) return `${seats[position.current].name} to play…`;
    if (legal.includes(NAME_SUIT)) return "Name a suit";
    const fits = legal.some(isCard);
    if (position.penalty && legal.includes(DRAW)) {
      return `Your turn: ${fits ? "pass the penalty on, or " : ""}draw ${count(position.penalty, "card")}`;
    }
    return fits ? "Your turn" : `Your turn: no card fits, so ${legal.includes(DRAW) ? "draw" : "pass"}`;
  }

  #buttons() {
    const { position, seats, you, phase } = this.#state;
    if (seats[you].agent) return [button("I'm back", () => this.send({ type: "back" }), ".primary", { "data-action": "back" })];
    if (phase === "result") return [this.#nextButton(), this.#reviewButton()];
    return this.#moveButtons.for(this.#legal, position.penalty, this.coach.move);
  }

  #reviewButton() {
    const open = () => {
      clearTimeout(this.#sheetTimer);
      this.review.open(this.#state.results.length - 1, this.#voice, () => this.#nextButton());
    };
    return button("Review my moves", open, "", { "data-action": "review" });
  }

  #nextButton() {
    const { seats, you, phase, turn, winners } = this.#state;
    if (phase !== "result" || seats[you].ready) return null;
    const next = () => {
      clearTimeout(this.#sheetTimer);
      closeDialogs();
      this.send({ type: "next", turn });
    };
    return button(winners.length ? "Play again" : "Next hand", next, ".primary", { "data-action": "next", autofocus: true });
  }

  #choose(action) {
    const { phase, position, seats, you } = this.#state;
    if (phase !== "play") return;
    if (this.#legal.length) this.moves.make(action);
    else toast(seats[you].agent ? this.#prompt() : `It is ${seats[position.current].name}'s turn.`);
  }

  /** The focus never leaves a button unasked, or one Enter too many on Draw would play a card. */
  #focusChoice() {
    const active = document.activeElement, { actions, hand } = this.board;
    if (active !== document.body && !active.closest(".felt")) return;
    if (actions.contains(active) || active.matches(".playable")) return;
    (hand.firstPlayable() ?? actions.querySelector("[aria-disabled=false]"))?.focus({ preventScroll: true });
  }

  #key(event) {
    if (!claimKey(event)) return;
    const key = event.key.toLowerCase();
    if (event.repeat) {
      if (key === "enter") event.preventDefault(); // held down, it would make move after move
      return;
    }
    const meant = KEYS.filter(([letter]) => letter === key).map(([, action]) => action);
    const action = meant.find((each) => this.#legal.includes(each)) ?? meant[0];
    if (action !== undefined) this.#choose(action);
    else if (key === "t") speak(this.#tableInWords());
    else if (key.startsWith("arrow") && !event.target.closest(".hand, aside")) {
      event.preventDefault();
      this.board.hand.element.querySelector("[tabindex='0']")?.focus();
    }
  }

  #tableInWords() {
    const { position } = this.#state, { top, suit, hand_sizes } = position;
    const sizes = hand_sizes.map((size, seat) => `${this.#voice.name(seat)}: ${count(size, "card")}.`);
    return `Top card: ${cardName(top)}. Suit in force: ${SUITS[suit]}. ${sizes.join(" ")} ${fewMovesLeft(position) || ""}`;
  }

  #openSheet() {
    const { position, history, results, winners, stand_ins, goal, phase } = this.#state, voice = this.#voice;
    const result = phase === "result" && results.at(-1);
    clearTimeout(this.#sheetTimer);
    openDialog(
      result ? voice.outcome(result, winners) : "Scores",
      [
        standIns(stand_ins, voice),
        result && handSummary(result, history.at(-1), position.hands, voice),
        scoreSheet(results, position.scores, voice, goal),
        results.length > 0 && this.#reviewButton(),
      ],
      (close) => [
        results.length > 0 && button("Save record", () => this.send({ type: "record" })),
        button(result ? "See the table" : "Close", close, "", { autofocus: !result }),
        this.#nextButton(),
      ],
    );
  }

  #confirmLeaving() {
    const warning = el("p", {}, "You cannot come back. If others are playing, a bot takes your seat.");
    openDialog("Leave this table?", warning, (close) => [button("Stay", close), button("Leave the table", this.leave, ".primary")]);
  }
}
