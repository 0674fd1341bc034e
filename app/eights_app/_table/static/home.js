// The start: seats to return to, a code to type, and a new table to set up.

import { faceUp, setWildRank, suitOf } from "./cards.js";
import { el, put, select, show, toggle } from "./dom.js";
import { field, nameInput, seatForm, strip } from "./forms.js";
import { codeBox, returnButton } from "./invitation.js";
import { settings } from "./store.js";

const FRIEND = ""; // no agent has this name
const SEATS_IN_SIGHT = 3;

function setupForm(options, visitor, signal) {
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
  const hello = () => {
    if (!visitor.player) settings.set("name", name.value.trim());
    return {
      type: "create",
      name: visitor.player ?? (name.value.trim() || "Player"),
      key: visitor.key,
      others: pickers.slice(0, players - 1).map((picker) => picker.value || null),
      ...rules,
    };
  };
  const content = [
    el("h2", {}, "New table"),
    !visitor.player && field("Your name", name),
    strip("Seats", sizes.map((size) => [size, `${size}`]), players, resize),
    others,
    strip("Match", [[true, raceLabel], [false, "One hand"]], race, (value) => (rules.race = value)),
    strip("Draw", options.draw_limits.map((limit) => [limit, drawLabel(limit)]), draw_limit, (value) => (rules.draw_limit = value)),
    options.action_roles && toggle(el("span", {}, "Action cards", el("small", {}, options.action_roles)), action_cards, (on) => (rules.action_cards = on)),
  ];
  return el("section.panel.setup", {}, seatForm(content, el("button.primary.wide", {}, "Deal"), hello, signal));
}

function elsewhere(seats) {
  const offers = seats.map((seat, at) => returnButton(seat, at === 0 && !seat.over ? ".primary" : ""));
  const more = offers.splice(SEATS_IN_SIGHT);
  return el(
    "section.panel.elsewhere", { "aria-label": "Tables that are open" },
    offers,
    more.length > 0 && el("details", {}, el("summary", {}, `${more.length} more`), el("div.stack", {}, more)),
    el("h2.minor", {}, "Invited?"),
    codeBox(),
  );
}

export function showHome(options, visitor, signal) {
  const wildCards = setWildRank(options.wild_rank).filter((card) => suitOf(card) < options.suits);
  const hero = el(
    "section.hero", {},
    el("div.spread", { "aria-hidden": "true" }, wildCards.map(faceUp)),
    el("h1", {}, "Crazy Eights"),
    el("p", {}, options.gist),
  );
  show(el("div.home", {}, hero, elsewhere(visitor.seats), setupForm(options, visitor, signal)), [
    el("a.button", { href: "#replay" }, "Replay a record"),
    options.persistent && el("a.button.account", { href: "#player" }, el("bdi", {}, visitor.player ?? "Sign in")),
  ]);
}
