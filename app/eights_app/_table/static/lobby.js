// A table that is waiting for friends.

import { button, el, put, show, speak, toast } from "./dom.js";
import { count, spacedCode } from "./words.js";

export class Lobby {
  #people = 0;

  constructor(send, code) {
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
      el("div.row.end", {}, button("Leave", () => send({ type: "leave" })), this.start),
    ));
  }

  show({ seats, you, host, goal }) {
    const role = (seat, at) => (at === you ? "you" : seat.agent ? "bot" : seat.connected ? "here" : "offline");
    put(this.list, seats.map((seat, at) =>
      seat.name
        ? el("li", { "data-seat": at }, el("span.avatar", { "aria-hidden": "true" }, [...seat.name][0].toUpperCase()), el("bdi", {}, seat.name), el("small", {}, role(seat, at)))
        : el("li.free", {}, el("span.avatar"), "Free seat")));
    const free = seats.filter((seat) => !seat.name).length, people = seats.filter((seat) => seat.person).length;
    const next = !host ? "The host will start the match." : free ? `Start now, and bots take ${count(free, "free seat")}.` : "Everyone is here.";
    put(this.summary, `${goal}. ${next}`);
    this.start.hidden = !host;
    if (people !== this.#people) speak(`${count(people, "player")} seated. ${next}`);
    this.#people = people;
  }
}

async function copy(field) {
  field.select();
  try {
    await navigator.clipboard.writeText(field.value);
    toast("Link copied.");
  } catch {
    // Browsers offer no clipboard to a plain-HTTP page on another machine.
    toast(document.execCommand("copy") ? "Link copied." : "Copy the selected link.");
  }
}
