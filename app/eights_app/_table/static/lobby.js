// A table that is waiting for friends.

import { accountLink, button, el, put, settle, show, speak, toast } from "./dom.js";
import { openHelp } from "./help.js";
import { settings } from "./store.js";
import { count, spacedCode } from "./words.js";

export class Lobby {
  #spoken; #state;

  constructor(send, leave, code) {
    this.send = send;
    const link = el("input", { readonly: true, "aria-label": "Invite link", value: location.href, onfocus: () => link.select() });
    const onlyHere = /^(localhost|127\.|\[::1\])/.test(location.hostname);
    this.list = el("ol.roster");
    this.summary = el("p.muted");
    this.start = button("Start", () => send({ type: "start" }), ".primary");
    show(el(
      "section.panel.narrow", {},
      el("h1", {}, "Invite your friends"),
      el("p.muted", {}, "Send them the link, or have them type this code."),
      el("p.code", {}, spacedCode(code)),
      el("div.row", {}, link, button("Copy", () => copy(link))),
      onlyHere && el(
        "p.hint", {},
        "This link works on this computer only. For friends on your network, run ",
        el("code", {}, "eights serve --host 0.0.0.0"),
        " and open the page at this computer's address.",
      ),
      this.list,
      this.summary,
      el("div.row.end", {}, button("Leave", leave), this.start),
    ), [button("Help", () => openHelp(this.#state)), !settings.get("key") && accountLink(null, code)]);
  }

  show(state) {
    const { seats, you, host, goal } = (this.#state = state);
    const role = (seat, at) => [at === host && "host", at === you ? "you" : seat.agent ? "bot" : seat.connected ? "here" : "offline"];
    const freeButton = ({ name }) => button("Free seat", () => this.send({ type: "free", name }), "", { "aria-label": `Free ${name}'s seat` });
    settle(this.list.parentNode);
    put(this.list, seats.map((seat, at) =>
      seat.name
        ? el(
          "li", { "data-seat": at },
          el("span.avatar", { "aria-hidden": "true" }, [...seat.name][0].toUpperCase()),
          el("bdi", {}, seat.name),
          el("small", {}, role(seat, at).filter(Boolean).join(", ")),
          you === host && at !== you && seat.person && freeButton(seat),
        )
        : el("li.free", {}, el("span.avatar"), "Waiting for a friend")));
    const next = whatNext(seats, you, host), news = `${count(seats.filter((seat) => seat.person).length, "player")} seated. ${next}`;
    put(this.summary, `${goal}. ${next}`);
    this.start.hidden = you !== host;
    if (news !== this.#spoken) speak((this.#spoken = news));
  }
}

function whatNext(seats, you, host) {
  const { name, connected } = seats[host], free = seats.filter((seat) => !seat.name).length;
  if (you !== host) return connected ? `${name} will start the match.` : `Waiting for ${name}, who hosts, to come back.`;
  return free ? `Start now, and bots take ${count(free, "free seat")}.` : "Every seat is taken.";
}

function copy(field) {
  field.select();
  // Browsers offer no `navigator.clipboard` to a plain-HTTP page on another machine.
  toast(document.execCommand("copy") ? "Link copied." : "Copy the selected link.");
}
