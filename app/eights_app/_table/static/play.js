// A match in play: the prompt, the buttons, the keys, the coach and the end of a hand.

import { Board } from "./board.js";
import { CALL, DRAW, NAME_SUIT, PASS, SUITS, cardName, isCard, setWildRank, suitIcon } from "./cards.js";
import { button, closeDialogs, el, isShortcut, openDialog, put, show, speak, toast, toggle } from "./dom.js";
import { showOdds } from "./hand.js";
import { paceControl, pause } from "./pacer.js";
import { handSummary, scoreSheet, standIns } from "./sheet.js";
import { settings } from "./store.js";
import { Voice, actionName, capital, count, listed, percent } from "./words.js";

const KEYS = [["d", DRAW], ["p", PASS], ["l", CALL], ...SUITS.map((name, suit) => [name[0], NAME_SUIT + suit])];
const KEY_HELP = [
  ["← →", "Move along your cards"],
  ["↑ ↓", "Move among those that fit"],
  ["Enter", "Play the card"],
  ["D P L", "Draw, pass, call last card"],
  ["C D H S", "Name a suit"],
  ["T", "Hear the top card and the hand sizes"],
];

function tagFor({ person, agent, standing_in, connected }) {
  if (!person) return standing_in ? `${agent} plays` : null;
  return agent ? "away" : connected ? null : "offline";
}

export class Play {
  #state; #advice = null; #answered = null; #sheetTimer; #repeatedClick = false;

  constructor(send, signal) {
    this.send = send;
    this.board = new Board((action) => this.#choose(action));
    show(this.board.element, [
      toggle("Coach", settings.get("coach", false), (on) => this.#switchCoach(on)),
      paceControl(),
      button("Scores", () => this.#openSheet()),
      button("Help", () => this.#openHelp()),
      button("Leave", () => this.#confirmLeaving()),
    ]);
    this.board.element.addEventListener("click", (event) => (this.#repeatedClick = event.detail > 1), true);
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
    const couldMove = !moved && this.#legal.length > 0;
    this.#state = state;
    setWildRank(state.rules.wild_rank);
    if (moved) {
      this.#advice = null;
      clearTimeout(this.#sheetTimer);
      if (before?.phase === "result") closeDialogs();
      speak(this.#voice.sentence(state.history.at(-1)));
    }
    state.seats.forEach((seat, at) => before && seat.note && seat.note !== before.seats[at].note && toast(seat.note));
    this.#draw(moved && (Boolean(before) || state.history.length === 1));
    if (moved && state.phase === "result" && !state.seats[state.you].ready) {
      // The last card is left in sight for a moment before the sheet covers it.
      this.#sheetTimer = setTimeout(() => this.#openSheet(), before ? 1.6 * pause() : 0);
    }
    if (moved && state.phase === "result") speak(this.#prompt());
    if (this.#legal.length && !couldMove) {
      speak(this.#prompt());
      this.#askCoach();
      this.#focusChoice();
    }
    document.title = this.#legal.length ? "Your turn · Crazy Eights" : "Crazy Eights";
  }

  advise({ turn, moves }) {
    if (turn !== this.#state.turn || !settings.get("coach")) return;
    this.#advice = moves;
    const [action, chance] = Object.entries(moves).reduce((best, move) => (move[1] > best[1] ? move : best));
    speak(`Coach: ${actionName(Number(action))}, ${percent(chance)}.`);
    this.#draw();
  }

  /** The last move sent came to nothing, so another may be. */
  allowMove() {
    this.#answered = null;
  }

  #draw(moved = false) {
    const { position, history, seats, you, goal, phase, results } = this.#state, over = phase === "result";
    const scene = {
      position, history, over, seat: you, voice: this.#voice, title: goal, advice: this.#advice,
      tags: seats.map(tagFor),
      winners: over ? results.at(-1).winners : [],
      playable: this.#legal.length ? this.#legal : null,
    };
    this.board.show(scene, moved);
    put(this.board.status, this.#prompt());
    this.board.status.classList.toggle("yours", over || this.#legal.length > 0);
    this.board.element.dataset.turn = this.#state.turn;

    const focused = this.board.actions.contains(document.activeElement) && document.activeElement.dataset.action;
    put(this.board.actions, this.#buttons());
    if (focused) this.board.actions.querySelector(`[data-action="${focused}"]`)?.focus();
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
    const { position, seats, you, phase } = this.#state, legal = this.#legal;
    if (seats[you].agent) return button("I'm back", () => this.send({ type: "back" }), ".primary", { "data-action": "back" });
    if (phase === "result") return this.#nextButton();
    const choice = (action, label, style) =>
      button([label, showOdds(el("span.odds"), this.#advice, action)], () => this.#choose(action), style, {
        "data-action": action,
        "aria-keyshortcuts": KEYS.find(([, each]) => each === action)[0],
      });
    if (legal.includes(NAME_SUIT)) {
      return SUITS.slice(0, this.#state.rules.suits).map((name, suit) => choice(NAME_SUIT + suit, [suitIcon(suit), capital(name)], ".suit-choice"));
    }
    const labels = { [DRAW]: position.penalty ? `Draw ${position.penalty}` : "Draw", [PASS]: "Pass", [CALL]: "Last card!" };
    const style = (action) => (action === CALL || !legal.some(isCard) ? ".primary" : "");
    return legal.filter((action) => action in labels).map((action) => choice(action, labels[action], style(action)));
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
    const { turn, phase } = this.#state, legal = this.#legal;
    if (phase !== "play" || this.#answered === turn) return;
    // The second half of a double click lands on whatever took the first one's place.
    if (this.#repeatedClick && (action !== DRAW || legal.some(isCard))) return;
    if (legal.includes(action)) {
      if (this.send({ type: "move", turn, action })) this.#answered = turn;
    } else if (!legal.length) toast("It is not your turn.");
    else if (legal.includes(NAME_SUIT)) toast("Name a suit first.");
    else toast(isCard(action) ? `The ${cardName(action)} cannot be played now.` : "You cannot draw now.");
  }

  #focusChoice() {
    const active = document.activeElement;
    if (active !== document.body && !active.closest(".felt")) return;
    if (this.board.actions.contains(active) || active.matches(".playable")) return;
    (this.board.hand.firstPlayable() ?? this.board.actions.firstChild)?.focus({ preventScroll: true });
  }

  #key(event) {
    this.#repeatedClick = false;
    if (!isShortcut(event)) return;
    const key = event.key.toLowerCase();
    if (event.repeat) {
      if (key === "enter") event.preventDefault(); // held on Draw, it would go on to play a card
      return;
    }
    const action = KEYS.find(([letter, each]) => letter === key && this.#legal.includes(each))?.[1];
    if (action !== undefined) this.#choose(action);
    else if (key === "t") speak(this.#tableInWords());
    else if (key.startsWith("arrow") && !event.defaultPrevented && !event.target.closest(".hand, aside")) {
      this.board.hand.element.querySelector("[tabindex='0']")?.focus();
    }
  }

  #tableInWords() {
    const { top, suit, hand_sizes } = this.#state.position;
    const sizes = hand_sizes.map((size, seat) => `${this.#voice.name(seat)}: ${count(size, "card")}.`);
    return `Top card: ${cardName(top)}. Suit in force: ${SUITS[suit]}. ${sizes.join(" ")}`;
  }

  #switchCoach(on) {
    settings.set("coach", on);
    this.#advice = null;
    this.#draw();
    this.#askCoach();
  }

  #askCoach() {
    if (settings.get("coach") && this.#legal.length) this.send({ type: "advice", turn: this.#state.turn });
  }

  #openSheet() {
    const { position, history, results, winners, stand_ins, goal, phase } = this.#state, voice = this.#voice;
    const result = phase === "result" && results.at(-1);
    clearTimeout(this.#sheetTimer);
    openDialog(
      result ? voice.outcome(result, winners) : "Scores",
      [
        result && handSummary(result, history.at(-1), position.hands, voice),
        scoreSheet(results, position.scores, voice, goal),
        standIns(stand_ins, voice),
      ],
      (close) => [
        results.length > 0 && button("Save record", () => this.send({ type: "record" })),
        button(result ? "See the table" : "Close", close, "", { autofocus: !result }),
        this.#nextButton(),
      ],
    );
  }

  #openHelp() {
    const keys = KEY_HELP.map(([names, effect]) => [
      el("dt", {}, names.split(" ").map((name) => el("kbd", {}, name))),
      el("dd", {}, effect),
    ]);
    const content = [
      el("ul.rules", {}, this.#state.help.map((line) => el("li", {}, line))),
      el("p.muted", {}, "The coach shows how likely Hard is to make each move with your cards."),
      el("dl.keys", {}, keys),
    ];
    openDialog("How to play", content, (close) => button("Close", close));
  }

  #confirmLeaving() {
    const warning = el("p", {}, "You cannot come back. If others are playing, a bot takes your seat.");
    const leave = () => this.send({ type: "leave" }) || (location.hash = "");
    openDialog("Leave this table?", warning, (close) => [button("Stay", close), button("Leave the table", leave, ".primary")]);
  }
}
