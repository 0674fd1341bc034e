// Stepping through a record. The server plays it on the engine, and sends every position.

import { UNREACHABLE, request } from "./api.js";
import { Board } from "./board.js";
import { setWildRank } from "./cards.js";
import { accountLink, button, el, openDialog, put, select, show, speak, toggle } from "./dom.js";
import { claimKey } from "./input.js";
import { paceControl, pause } from "./pacer.js";
import { scoreSheet } from "./sheet.js";
import { settings } from "./store.js";
import { Voice, capital } from "./words.js";

const LARGEST_FILE = 100_000_000;
const UPLOAD_SECONDS = 90;

/** Each match of a record file, on one line, and where it begins. Only the one being watched is uploaded. */
function matchesIn(contents) {
  const text = contents.replace(/\r\n?/g, "\n");
  if (!/"eights-record"/i.test(text)) throw new Error("That file is not a record of Crazy Eights.");
  const isLines = /^[^[\n]*("eights-record".*"hands"|"hands".*"eights-record")/im.test(text);
  if (!isLines && text.trimStart().startsWith("[")) return JSON.parse(text).map((match) => ({ line: JSON.stringify(match) }));
  // In JSON, only a new match can open a brace straight after one has closed.
  return text.split(isLines ? "\n" : /(?<=\n\})\s*(?=\{)/)
    .map((part, at) => ({ line: part.replace(/\n\s*/g, ""), number: isLines && at + 1 })).filter(({ line }) => line.trim());
}

async function textOf(file) {
  if (file.size > LARGEST_FILE) throw new Error(`The limit for a file is ${LARGEST_FILE / 1e6} MB.`);
  const bytes = new Uint8Array(await file.arrayBuffer().catch(() => Promise.reject(new Error("That file cannot be read."))));
  try {
    return new TextDecoder({ 0xff: "utf-16le", 0xfe: "utf-16be" }[bytes[0]] ?? "utf-8", { fatal: true }).decode(bytes);
  } catch {
    return new TextDecoder("windows-1252").decode(bytes);
  }
}

async function fetchMatch({ line }, options) {
  if (line.length > options.upload_bytes) {
    throw new Error(`The limit for a match is ${options.upload_bytes.toLocaleString("en")} bytes.`);
  }
  return request("replay", line, UPLOAD_SECONDS);
}

/** A plain sentence, and then the reader's own words for whoever wants to mend the file. */
function whyNot(error, matches, chosen) {
  const cause = error.message.match(/^line 1: (.*)/)?.[1];
  if (!cause) return error.message;
  const { number } = matches[chosen - 1], detail = el("small", {}, number ? `Line ${number}: ${cause}.` : `${capital(cause)}.`);
  return [matches.length > 1 ? `Match ${chosen} cannot be replayed. You can choose another.` : "That match cannot be replayed.", detail];
}

/** `finished` is the id of one of the player's own matches, or empty to ask for a file. */
export function showReplay(options, visitor, finished, signal) {
  const fault = el("p.fault", { role: "alert" }), another = el("div.row");
  const watching = { seat: null, allCards: true }; // kept from one match to the next
  let matches = [], viewer, latest;

  const matchPicker = (chosen) => {
    const onchange = ({ target }) => target.reportValidity() && open(target.valueAsNumber);
    const picker = el("input", { type: "number", required: true, min: 1, max: matches.length, value: chosen, onchange });
    return matches.length > 1 && el("label.inline", {}, "Match", picker, `of ${matches.length}`);
  };
  const chooser = (complaint, controls = []) => {
    viewer?.stop();
    file.value = "";
    watching.seat = null;
    put(fault, complaint);
    put(another, controls);
    show(panel, [el("a.button", { href: "#" }, "New table"), accountLink(visitor.player)]);
  };
  const open = async (chosen) => {
    const asked = (latest = fetchMatch(matches[chosen - 1], options)), match = await asked.catch((error) => error);
    if (signal.aborted || asked !== latest) return;
    if (match instanceof Error) {
      const retry = match.message === UNREACHABLE && button("Try again", () => open(chosen), ".primary");
      chooser(whyNot(match, matches, chosen), [matchPicker(chosen), retry].filter(Boolean));
      another.querySelector("input")?.focus();
    } else {
      viewer?.stop();
      const owners = match.names.map((name) => name.replace(/ \([\d,]+ moves? by .*\)$/, "")); // without their stand-ins
      watching.seat ??= Math.max(0, owners.indexOf(visitor.player ?? settings.get("name")));
      viewer = new Viewer(match, watching, [matchPicker(chosen), button("Open…", () => chooser())]);
    }
  };
  const read = (text) => text.then(matchesIn).then(
    (found) => {
      matches = found;
      open(1);
    },
    (error) => signal.aborted || chooser(error instanceof SyntaxError ? "That record is damaged: it is not valid JSON." : error.message),
  );

  const file = el("input", { type: "file", "aria-label": "Record file", onchange: () => file.files[0] && read(textOf(file.files[0])) });
  const panel = el(
    "section.panel.narrow", {},
    el("h1", {}, "Replay a record"),
    el("p.muted", {}, "Choose a file saved from a score sheet, the terminal or the arena."),
    file, fault, another,
  );
  document.addEventListener("keydown", (event) => viewer?.key(event), { signal });
  signal.addEventListener("abort", () => viewer?.stop());
  const ownRecord = async () => {
    const { text, you } = await request("player/record", { key: visitor.key ?? "", id: Number(finished) });
    watching.seat = you;
    return text;
  };
  if (/^\d+$/.test(finished)) read(ownRecord());
  else chooser();
}

class Viewer {
  #hand = 0; #move = 0; #watching; #timer = null; #events = [];

  constructor(match, watching, tools) {
    this.match = match;
    this.#watching = watching;
    if (watching.seat >= match.names.length) watching.seat = 0;
    setWildRank(match.wild_rank);
    this.voice = new Voice(match.names);
    this.board = new Board();
    this.board.element.classList.add("replay");
    this.board.hand.element.role = "group"; // the arrow keys step through the moves here

    const hands = match.hands.map((_, at) => [at, `Hand ${at + 1}`]);
    this.handPicker = select(hands, 0, { "aria-label": "Hand", onchange: ({ target }) => this.#go(Number(target.value), 0) });
    this.slider = el("input", { type: "range", min: 0, "aria-label": "Move", oninput: ({ target }) => this.#go(this.#hand, target.valueAsNumber) });
    this.playButton = button("Play", () => (this.#timer === null ? this.#play() : this.stop()), ".primary");
    put(this.board.actions, this.handPicker, button("Back", () => this.#step(-1)), this.playButton, button("Step", () => this.#step(1)), this.slider, paceControl());

    const seats = match.names.map((name, seat) => [seat, match.names.indexOf(name) === match.names.lastIndexOf(name) ? name : `${seat + 1}: ${name}`]);
    show(this.board.element, [
      select(seats, watching.seat, { "aria-label": "Watch from", onchange: ({ target }) => this.#watch({ seat: Number(target.value) }) }),
      toggle("All cards", watching.allCards, (allCards) => this.#watch({ allCards })),
      button("Scores", () => this.#openSheet()),
      tools,
    ]);
    this.#go(0, 0);
    this.playButton.focus();
  }

  stop() {
    clearTimeout(this.#timer);
    this.#timer = null;
    put(this.playButton, "Play");
  }

  key(event) {
    if (!this.board.element.isConnected || !claimKey(event)) return;
    const act = {
      ArrowRight: () => this.#step(1),
      ArrowLeft: () => this.#step(-1),
      Home: () => this.#go(this.#hand, 0),
      End: () => this.#go(this.#hand, this.match.hands[this.#hand].length - 1),
    }[event.key];
    if (!act) return;
    event.preventDefault();
    act();
  }

  #play() {
    if (!this.#step(1)) return this.stop();
    put(this.playButton, "Pause");
    this.#timer = setTimeout(() => this.#play(), Math.max(pause(), 80) * (this.#result ? 3 : 1));
  }

  #step(by) {
    const { hands } = this.match, hand = this.#hand;
    if (hands[hand][this.#move + by]) this.#go(hand, this.#move + by, by > 0);
    else if (hands[hand + by]) this.#go(hand + by, by > 0 ? 0 : hands[hand + by].length - 1);
    else return false;
    return true;
  }

  #watch(change) {
    Object.assign(this.#watching, change);
    this.#events = [];
    this.#go(this.#hand, this.#move);
  }

  get #result() {
    return this.#move === this.match.hands[this.#hand].length - 1 ? this.match.results[this.#hand] : undefined;
  }

  #go(hand, move, moved = false) {
    this.stop();
    const { hands, goal, winners } = this.match, steps = hands[hand], voice = this.voice;
    const title = winners.length ? goal : `${goal}, unfinished`;
    const { seat: near, allCards } = this.#watching, visible = (seat) => allCards || seat === near;
    if (hand !== this.#hand || !this.#events.length) {
      this.#events = steps.map(({ event }) => (visible(event.seat) ? event : { ...event, cards: [] }));
    }
    [this.#hand, this.#move] = [hand, move];
    const { position } = steps[move], result = this.#result, history = this.#events.slice(0, move + 1);
    this.board.show({
      position: { ...position, hands: position.hands.map((cards, seat) => (result || visible(seat) ? cards : null)) },
      history, voice, seat: near, title, recent: history.slice(-1), over: Boolean(result), winners: result?.winners,
      playable: !result && position.current === near ? position.legal : null,
    }, moved);

    const outcome = result ? ` ${voice.outcome(result, hand === hands.length - 1 ? winners : [])}.` : "";
    const status = (move ? `Move ${move}: ` : "") + voice.sentence(history.at(-1)) + outcome;
    put(this.board.status, status);
    speak(status);
    this.handPicker.value = hand;
    Object.assign(this.slider, { max: steps.length - 1, value: move });
    this.slider.setAttribute("aria-valuetext", `Move ${move} of ${steps.length - 1}`);
  }

  #openSheet() {
    const { hands, results, goal } = this.match, { scores } = hands[this.#hand][this.#move].position;
    const sheet = scoreSheet(results.slice(0, this.#hand + Boolean(this.#result)), scores, this.voice, goal);
    openDialog("Scores", sheet, (close) => button("Close", close, "", { autofocus: true }));
  }
}
