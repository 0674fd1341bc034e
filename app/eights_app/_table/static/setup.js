// The form for a new table. It opens as it was last dealt.

import { button, el, put, select, toggle } from "./dom.js";
import { field, nameInput, seatForm, strip } from "./forms.js";
import { settings, unanswered } from "./store.js";
import { capital } from "./words.js";

const FRIEND = ""; // no agent has this name
const FULL_SKILL = 100;
const NO_RESHUFFLE = "no-reshuffle";
const SKILLS = [FULL_SKILL, 80, 60, 40, 20, 0];

const drawLabel = (limit) => (limit === null ? "Until you can play" : limit === 1 ? "One card" : `Up to ${limit}`);
const oneOf = (allowed, ...wishes) => [...wishes, allowed[0]].find((wish) => allowed.includes(wish));
const sizesOf = (offer) => Object.keys(offer.targets).map(Number);

/** Whoever restarts the server with other rules or bots means them to be used, so then nothing is recalled. */
const defaultsOf = ({ preset, presets, opponent, players }) => JSON.stringify([preset, presets[preset], opponent, players]);

/** The nearest to `wish` that is on offer. What it leaves out takes the default. */
function settled(wish, options) {
  const preset = oneOf(Object.keys(options.presets), wish.preset, options.preset), offer = options.presets[preset];
  const sizes = sizesOf(offer), players = oneOf(sizes, wish.players, Math.min(wish.players, sizes.at(-1)), options.players);
  const seats = Array.from({ length: Math.max(players - 1, wish.seats?.length ?? 0) }, (_, at) => {
    const { who, skill } = wish.seats?.[at] ?? {};
    return { who: oneOf([...offer.agents, FRIEND], who, options.opponent, ...options.adjustable), skill: oneOf(SKILLS, skill) };
  });
  return {
    preset, players, seats,
    race: oneOf([true, false], wish.race, offer.race),
    draw_limit: oneOf(offer.draw_limits, wish.draw_limit, offer.draw_limit),
    action_cards: oneOf([true, false], wish.action_cards, offer.action_cards),
  };
}

function seatPicker(seat, number, offer, options) {
  const skills = SKILLS.map((skill) => [skill, `Skill ${skill}%`]);
  const skill = select(skills, seat.skill, { "aria-label": `Skill of bot ${number}`, onchange: () => (seat.skill = Number(skill.value)) });
  const pick = (who) => {
    seat.who = who;
    skill.hidden = !options.adjustable.includes(who);
  };
  const choices = [...offer.agents.map((agent) => [agent, agent]), [FRIEND, "A friend"]];
  pick(seat.who);
  return el("div.picker", {}, field(`Seat ${number}`, select(choices, seat.who, { onchange: ({ target }) => pick(target.value) })), skill);
}

/** `shown` is told of the rules that are picked. */
export function setupForm(options, visitor, signal, shown) {
  const kept = settings.get("setup"), defaults = defaultsOf(options);
  const name = nameInput(options, { placeholder: "Player" });
  const particulars = el("p.hint.particulars"), choices = el("div.stack"), pickers = el("div.pickers"), raceLabel = el("span");
  let setup;

  const stopReshuffling = () => {
    adopt({ ...setup, preset: (presets.value = NO_RESHUFFLE) });
    presets.focus();
  };
  const hoarding = el(
    "div.row.hoarding", {},
    el("p.hint", {}, `${options.hoarder} draws cards that it need not: with the stock gone, it can tell what you hold. That makes hands long.`),
    button("Play without reshuffles", stopReshuffling),
  );
  const warn = () => {
    const seated = setup.seats.slice(0, setup.players - 1).some(({ who }) => who === options.hoarder);
    hoarding.hidden = !(seated && options.presets[setup.preset].hoarding_pays);
  };
  pickers.addEventListener("change", warn);
  const resize = (players) => {
    Object.assign(setup, settled({ ...setup, players }, options));
    const offer = options.presets[setup.preset];
    put(pickers, setup.seats.slice(0, players - 1).map((seat, at) => seatPicker(seat, at + 2, offer, options)));
    put(raceLabel, `Race to ${offer.targets[players]}`);
    put(particulars, offer.particulars[players].join(" ") || null);
    warn();
  };
  const adopt = (wish) => {
    setup = settled(wish, options);
    const offer = options.presets[setup.preset], set = (key) => (value) => (setup[key] = value);
    put(
      choices,
      strip("Seats", sizesOf(offer).map((size) => [size, `${size}`]), setup.players, resize),
      pickers,
      hoarding,
      strip("Match", [[true, raceLabel], [false, "One hand"]], setup.race, set("race")),
      strip("Draw", offer.draw_limits.map((limit) => [limit, drawLabel(limit)]), setup.draw_limit, set("draw_limit")),
      Boolean(offer.action_roles) && toggle(el("span", {}, "Action cards", el("small", {}, offer.action_roles)), setup.action_cards, set("action_cards")),
    );
    resize(setup.players);
    shown(offer);
  };
  adopt(kept?.defaults === defaults ? kept : {});

  const onchange = ({ target }) => adopt({ preset: target.value, players: setup.players, seats: setup.seats });
  const presets = select(Object.keys(options.presets).map((preset) => [preset, capital(preset)]), setup.preset, { onchange });
  const hello = () => {
    const { players, seats, ...rules } = setup, others = seats.slice(0, players - 1);
    if (!visitor.player) settings.set("name", name.value.trim());
    settings.set("setup", { ...setup, defaults });
    const request = {
      type: "create",
      name: visitor.player ?? (name.value.trim() || "Player"),
      key: visitor.key,
      others: others.map(({ who }) => who || null),
      skills: others.map(({ who, skill }) => (options.adjustable.includes(who) ? skill : FULL_SKILL)),
      ...rules,
    };
    return { ...request, token: unanswered.secretFor(request) };
  };
  const content = [
    el("h2", {}, "New table"),
    el("div.pair", {}, !visitor.player && field("Your name", name), field("Rules", presets)),
    particulars,
    choices,
  ];
  return el("section.panel.setup", {}, seatForm(content, el("button.primary.wide", {}, "Deal"), hello, signal));
}
