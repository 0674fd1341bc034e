// Getting to a table that exists: by its code, or by a seat already held there.

import { accountLink, button, el, navigate, show } from "./dom.js";
import { field, nameInput, seatForm } from "./forms.js";
import { seats, settings, unanswered } from "./store.js";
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
export function returnButton({ code, token, name, others, hand_number, over, in_use }, style = "") {
  const resume = () => {
    seats.keep(code, token);
    navigate(`#table=${code}`, true);
  };
  const stage = over ? "Match over" : hand_number === null ? "Not started" : `Hand ${hand_number + 1}`;
  const facts = [in_use && "Open in another window", stage, spacedCode(code), others.length > 0 && `with ${listed(others)}`].filter(Boolean);
  return button([el("span", {}, "Return to your seat as ", el("bdi", {}, name)), el("small", {}, facts.join(" · "))], resume, `.offer${style}`);
}

/** Without a `key`, the seat is a guest's. A `stranger` is not the person who usually uses this browser. */
function joinForm(options, { player, key }, code, stranger, signal) {
  const name = nameInput(options, { required: true, ...(stranger && { value: "" }) });
  const hello = () => {
    if (key) return { type: "join", code, key, name: player };
    if (!stranger) settings.set("name", name.value.trim());
    const token = unanswered.secretFor({ join: code });
    seats.keep(code, token); // before it is asked for, in case the answer is lost and the page reloaded
    return { type: "join", code, token, name: name.value };
  };
  const who = key ? el("p", {}, "You are signed in as ", el("bdi", {}, player), ".") : field(stranger ? "Your name, as a guest" : "Your name", name);
  return seatForm(who, el("button.primary.wide", {}, "Take a seat"), hello, signal);
}

/** `invitation` is {host, started, free}, or the Error that says why there is no such table. */
export function showInvitation(options, visitor, code, invitation, signal) {
  const held = visitor.seats.filter((seat) => seat.code === code), open = !invitation.started && invitation.free > 0;
  // A browser's other seats may be other people's, so they come last and never get the focus.
  const own = held.filter((seat) => (visitor.player ? seat.owned : !seat.in_use)), others = held.filter((seat) => !own.includes(seat));
  const heading = (text) => [el("h1", {}, text), el("p.code", {}, spacedCode(code))];
  let content;
  if (invitation instanceof Error) {
    content = [el("h1", {}, "No such table"), el("p.fault", { role: "alert" }, invitation.message), codeBox(code)];
  } else if (own.length) {
    content = [
      heading("Welcome back"),
      own.map((seat) => returnButton(seat, ".primary")),
      open && el("details", {}, el("summary", {}, "Someone else? Take another seat"), joinForm(options, {}, code, true, signal)),
    ];
  } else if (open) {
    const host = el("p.muted", {}, el("bdi", {}, invitation.host), " hosts this table.");
    content = [heading("You are invited"), host, joinForm(options, visitor, code, held.length > 0, signal)];
  } else {
    const why = invitation.started ? "Nobody can join a match in play." : [el("bdi", {}, invitation.host), " hosts it, and can free a seat."];
    content = [
      heading(invitation.started ? "This table has already started" : "This table is full"),
      el("p.muted", {}, why),
      !invitation.started && button("Look again", () => navigate(location.hash), ".wide"),
    ];
  }
  const panel = el("section.panel.narrow", {}, content), first = panel.querySelector("input, button");
  if (others.length) panel.append(el("h2.minor", {}, "Taken in this browser"), ...others.map((seat) => returnButton(seat)));
  show(panel, [el("a.button", { href: "#" }, "New table"), accountLink(visitor.player, code)]);
  first?.focus();
}
