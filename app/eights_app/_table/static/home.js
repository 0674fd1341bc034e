// The start: seats to return to, a code to type, and a new table to set up.

import { faceUp, setWildRank, suitOf } from "./cards.js";
import { accountLink, el, put, show } from "./dom.js";
import { codeBox, returnButton } from "./invitation.js";
import { setupForm } from "./setup.js";
import { spacedCode } from "./words.js";

const SEATS_IN_SIGHT = 3;

function elsewhere({ seats, damaged }) {
  const offers = seats.map((seat, at) => returnButton(seat, at === 0 && !seat.over ? ".primary" : ""));
  const more = offers.splice(SEATS_IN_SIGHT);
  return el(
    "section.panel.elsewhere", { "aria-label": "Tables that are open" },
    offers,
    damaged.map((code) => el("p.fault", {}, `Your table ${spacedCode(code)} cannot be opened, because its saved copy is damaged.`)),
    more.length > 0 && el("details", {}, el("summary", {}, `${more.length} more`), el("div.stack", {}, more)),
    el("h2.minor", {}, "Invited?"),
    codeBox(),
  );
}

export function showHome(options, visitor, signal) {
  const spread = el("div.spread", { "aria-hidden": "true" }), gist = el("p");
  const form = setupForm(options, visitor, signal, (rules) => {
    put(spread, setWildRank(rules.wild_rank).filter((card) => suitOf(card) < rules.suits).map(faceUp));
    [...spread.children].forEach((card, place) => card.style.setProperty("--place", place - (rules.suits - 1) / 2));
    put(gist, rules.gist);
  });
  const hero = el("section.hero", {}, spread, el("h1", {}, "Crazy Eights"), gist);
  show(el("div.home", {}, hero, elsewhere(visitor), form), [
    el("a.button", { href: "#replay" }, "Replay a record"),
    accountLink(visitor.player),
  ]);
}
