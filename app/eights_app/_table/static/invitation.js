// Getting to a table that exists: by its code, or by a seat already held there.

import { button, el, show } from "./dom.js";
import { field, nameInput, navigate, seatForm } from "./forms.js";
import { seats, settings } from "./store.js";
import { listed, spacedCode } from "./words.js";

export const plainCode = (text) => text.replace(/^.*#table=/, "").replace(/[^a-z0-9]/gi, "").toUpperCase().slice(0, 20);

export function codeBox(typed = "") {
  const code = el("input", {
    required: true, value: typed, placeholder: "Table code", "aria-label": "Table code",
    autocapitalize: "characters", autocomplete: "off", spellcheck: "false",
  });
  const onsubmit = (event) => {
    event.preventDefault();
    navigate(`#table=${plainCode(code.value)}`);
  };
  return el("form.row", { onsubmit }, code, el("button", {}, "Join"));
}

/** Each seat is offered by its name, since a browser may have been used by several people. */
export function returnButton({ code, token, name, others, hand_number, over }, style = "") {
  const resume = () => {
    seats.keep(code, token);
    navigate(`#table=${code}`);
  };
  const stage = over ? "Match over" : hand_number === null ? "Not started" : `Hand ${hand_number + 1}`;
  const facts = [stage, spacedCode(code), others.length > 0 && `with ${listed(others)}`].filter(Boolean);
  return button([el("span", {}, "Return to your seat as ", el("bdi", {}, name)), el("small", {}, facts.join(" · "))], resume, `.offer${style}`);
}

function joinForm(options, visitor, code, held, signal) {
  // With a seat here already, the next is for somebody else, who is neither its player nor its namesake.
  const key = held.length ? null : visitor.key;
  const name = nameInput(options, { required: true, ...(held.length > 0 && { value: "" }) });
  const hello = () => {
    if (!key && !held.length) settings.set("name", name.value.trim());
    return { type: "join", code, key, name: key ? visitor.player : name.value };
  };
  const who = key ? el("p", {}, "You are signed in as ", el("bdi", {}, visitor.player), ".") : field("Your name", name);
  return seatForm(who, el(held.length ? "button.wide" : "button.primary.wide", {}, "Take a seat"), hello, signal);
}

/** `invitation` is {host, started, free}, or the Error that says why there is no such table. */
export function showInvitation(options, visitor, code, invitation, signal) {
  const held = visitor.seats.filter((seat) => seat.code === code), open = !invitation.started && invitation.free > 0;
  const heading = (text) => [el("h1", {}, text), el("p.code", {}, spacedCode(code))];
  const signIn = options.persistent && !visitor.player && el(
    "p.hint", {}, "Took a seat here as a player? ", el("a", { href: `#player=${code}` }, "Sign in"), " to return to it.");
  let content;
  if (invitation instanceof Error) {
    content = [el("h1", {}, "No such table"), el("p.fault", { role: "alert" }, invitation.message), codeBox(code)];
  } else if (held.length) {
    content = [
      heading("Welcome back"),
      held.map((seat) => returnButton(seat, ".primary")),
      open && el("details", {}, el("summary", {}, "Someone else? Take another seat"), joinForm(options, visitor, code, held, signal)),
    ];
  } else if (open) {
    const host = el("p.muted", {}, el("bdi", {}, invitation.host), " hosts this table.");
    content = [heading("You are invited"), host, joinForm(options, visitor, code, held, signal), signIn];
  } else {
    const why = invitation.started ? "Nobody can join a match in play." : [el("bdi", {}, invitation.host), " hosts it, and can free a seat."];
    content = [
      heading(invitation.started ? "This table has already started" : "This table is full"),
      el("p.muted", {}, why),
      !invitation.started && button("Look again", () => navigate(location.hash), ".wide"),
      signIn,
    ];
  }
  const panel = el("section.panel.narrow", {}, content);
  show(panel, el("a.button", { href: "#" }, "New table"));
  panel.querySelector("input, button")?.focus();
}
