// How to play. The rules are in the engine's words, and only the page's own controls are described here.

import { button, el, openDialog } from "./dom.js";

const KEY_HELP = [
  ["← →", "Move along your cards"],
  ["↑ ↓", "Move among those that fit"],
  ["Enter", "Play the card"],
  ["D P L", "Draw, pass, call last card"],
  ["C D H S", "Name a suit"],
  ["T", "Hear the top card and the hand sizes"],
];

export function openHelp({ help, expert, long_hand }) {
  const keys = KEY_HELP.map(([names, effect]) => [
    el("dt", {}, names.split(" ").map((name) => el("kbd", {}, name))),
    el("dd", {}, effect),
  ]);
  const content = [
    el("ul.rules", { tabindex: -1, autofocus: true }, help.map((line) => el("li", {}, line))),
    el(
      "p.muted", {},
      "Try a move that is not allowed, and the table says why. The coach sees only what you see, and teaches ordinary play. ",
      expert && `${expert} coach shows what ${expert} would do, which may be to draw cards that it need not: whoever runs the stock out knows the other hand. `,
      `Once a hand has lasted ${long_hand} moves, both coaches teach ordinary play, so that it ends. `,
      expert && `If several ${expert} bots are seated, Normal then plays for all but the first.`,
    ),
    el("dl.keys", {}, keys),
  ];
  openDialog("How to play", content, (close) => button("Close", close));
}
