// The forms: setting up a table, and joining one.

import { faceUp, setWildRank, suitOf } from "./cards.js";
import { button, el, put, select, show, toggle } from "./dom.js";
import { sit } from "./session.js";
import { seats, settings } from "./store.js";
import { spacedCode } from "./words.js";

const FRIEND = ""; // no agent has this name

export const plainCode = (text) => text.replace(/^.*#table=/, "").replace(/[^a-z0-9]/gi, "").toUpperCase();

const field = (label, control) => el("label.field", {}, el("span", {}, label), control);

function nameInput(options, attributes) {
  return el("input", { maxlength: options.max_name, autocomplete: "nickname", value: settings.get("name", ""), ...attributes });
}

/** Radio buttons in a strip. `choices` are [value, label] pairs. */
function strip(legend, choices, chosen, changed) {
  const radios = choices.map(([value, label]) =>
    el("label", {}, el("input", { type: "radio", name: legend, checked: value === chosen, onchange: () => changed(value) }), el("span", {}, label)));
  return el("fieldset.field", {}, el("legend", {}, legend), el("div.strip", {}, radios));
}

/** A form that asks for a seat, and stays to show why if it gets none. */
function seatForm(label, name, hello, signal, content) {
  const fault = el("p.fault", { role: "alert" }), submit = el("button.primary.wide", {}, label);
  const onsubmit = (event) => {
    event.preventDefault();
    settings.set("name", name.value.trim());
    submit.disabled = true;
    sit(hello(), signal, (message) => {
      put(fault, message);
      submit.disabled = false;
    });
  };
  return el("form.panel", { onsubmit }, content, fault, submit);
}

function setupForm(options, signal) {
  const { race, draw_limit, action_cards } = options;
  const rules = { race, draw_limit, action_cards };
  const name = nameInput(options, { placeholder: "Player" });
  const sizes = Object.keys(options.targets).map(Number);
  const who = [...options.agents.map((agent) => [agent, agent]), [FRIEND, "A friend"]];
  const pickers = Array.from({ length: sizes.at(-1) - 1 }, () => select(who, options.opponent));
  const others = el("div.pickers"), raceLabel = el("span");
  let players;
  const resize = (size) => {
    players = size;
    put(others, pickers.slice(0, size - 1).map((picker, at) => field(`Seat ${at + 2}`, picker)));
    put(raceLabel, `Race to ${options.targets[size]}`);
  };
  resize(options.players);
  const drawLabel = (limit) => (limit === null ? "Until you can play" : limit === 1 ? "One card" : `Up to ${limit}`);
  const hello = () => ({
    type: "create",
    name: name.value.trim() || "Player",
    others: pickers.slice(0, players - 1).map((picker) => picker.value || null),
    ...rules,
  });
  return seatForm("Deal", name, hello, signal, [
    el("h2", {}, "New table"),
    field("Your name", name),
    strip("Seats", sizes.map((size) => [size, `${size}`]), players, resize),
    others,
    strip("Match", [[true, raceLabel], [false, "One hand"]], race, (value) => (rules.race = value)),
    strip("Draw", options.draw_limits.map((limit) => [limit, drawLabel(limit)]), draw_limit, (value) => (rules.draw_limit = value)),
    options.action_roles && toggle(el("span", {}, "Action cards", el("small", {}, options.action_roles)), action_cards, (on) => (rules.action_cards = on)),
  ]);
}

function returnButton(seat) {
  const resume = () => {
    seats.keep(seat.code, seat.token);
    history.pushState(null, "", `#table=${seat.code}`);
    dispatchEvent(new HashChangeEvent("hashchange"));
  };
  return button(`Return to your seat at ${spacedCode(seat.code)}`, resume, ".wide");
}

export function showHome(options, signal) {
  const code = el("input", { required: true, placeholder: "Table code", "aria-label": "Table code", autocapitalize: "characters", autocomplete: "off", spellcheck: "false" });
  const onsubmit = (event) => {
    event.preventDefault();
    location.hash = `table=${plainCode(code.value)}`;
  };
  const seat = seats.ofThisBrowser();
  show(el(
    "div.home", {},
    el(
      "section.hero", {},
      el("div.spread", { "aria-hidden": "true" }, setWildRank(options.wild_rank).filter((card) => suitOf(card) < options.suits).map(faceUp)),
      el("h1", {}, "Crazy Eights"),
      el("p", {}, options.gist),
    ),
    setupForm(options, signal),
    el(
      "section.panel.elsewhere", {},
      el("h2", {}, "Invited?"),
      el("form.row", { onsubmit }, code, el("button", {}, "Join")),
      seat && returnButton(seat),
    ),
  ), el("a.button", { href: "#replay" }, "Replay a record"));
}

export function showJoin(options, code, signal) {
  const name = nameInput(options, { required: true }), seat = seats.ofThisBrowser(code);
  const form = seatForm("Take a seat", name, () => ({ type: "join", code, name: name.value }), signal, [
    el("h1", {}, "You are invited"),
    el("p.code", {}, spacedCode(code)),
    field("Your name", name),
  ]);
  form.classList.add("narrow");
  if (seat) form.append(returnButton(seat));
  show(form, el("a.button", { href: "#" }, "New table"));
  name.focus();
}
