// The score sheet.

import { arranged, chip } from "./cards.js";
import { el } from "./dom.js";
import { ENDINGS, count } from "./words.js";

/** How a hand ended: its last move, and what everyone was left holding. */
export function handSummary(result, lastEvent, hands, voice) {
  const rows = hands.map((cards, seat) =>
    el(
      result.winners.includes(seat) ? "tr.won" : "tr", {},
      el("th", { scope: "row" }, el("bdi", {}, voice.name(seat))),
      el("td.held", {}, cards.length ? arranged(cards).map(chip) : "Out"),
      el("td", {}, count(result.points[seat], "point")),
    ));
  return [
    el("p.muted", {}, el("bdi", {}, voice.name(lastEvent.seat)), " ", voice.deed(lastEvent, chip), ". ", ENDINGS[result.ending]),
    el("table.left-over", {}, el("caption", {}, "Cards left"), el("tbody", {}, rows)),
  ];
}

export function scoreSheet(results, scores, voice, title) {
  const gain = (result, seat) =>
    el(result.winners.includes(seat) ? "td.won" : "td", {}, result.gains[seat] ? `+${result.gains[seat]}` : "–");
  const rows = results.map((result, number) =>
    el(
      "tr", {},
      el("th", { scope: "row" }, `${number + 1}`, result.ending !== "out" && el("small", {}, ` ${result.ending}`)),
      scores.map((_, seat) => gain(result, seat)),
    ));
  const names = scores.map((_, seat) => el("th", { scope: "col" }, el("bdi", {}, voice.name(seat))));
  const totals = scores.map((score) => el("td", {}, `${score}`));
  const sheet = el(
    "div.scroller", { tabindex: 0, role: "region", "aria-label": "Score sheet" },
    el(
      "table.scores", {},
      el("caption", {}, title),
      el("thead", {}, el("tr", {}, el("th", { scope: "col" }, "Hand"), names)),
      el("tbody", {}, rows),
      el("tfoot", {}, el("tr", {}, el("th", { scope: "row" }, "Total"), totals)),
    ),
  );
  requestAnimationFrame(() => (sheet.scrollTop = sheet.scrollHeight));
  return sheet;
}

/** `bySeat` has the moves that bots made in each owner's place, as in "3 moves by Normal". */
export function standIns(bySeat, voice) {
  return bySeat.map((moves, seat) => moves && el("p.hint", {}, "Played for ", el("bdi", {}, voice.names[seat]), `: ${moves}.`)).filter(Boolean);
}
