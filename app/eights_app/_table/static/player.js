// A player's own screen: signing in, their seats, and their finished matches.

import { request } from "./api.js";
import { button, download, el, navigate, openDialog, put, show, toast } from "./dom.js";
import { asyncForm, field, nameInput, strip } from "./forms.js";
import { returnButton } from "./invitation.js";
import { seats, settings, unanswered } from "./store.js";
import { Voice } from "./words.js";

const pinInput = (options, autocomplete) => el("input", { type: "password", required: true, minlength: options.min_pin, autocomplete });

/** Browsers call a page secure if it came over HTTPS, or from this computer. */
const plainHttpWarning = () => !isSecureContext && el(
  "p.hint.warning", {},
  "This connection is not encrypted, so others on the network could read your PIN and play as you. Use one that protects nothing else.",
);

function signInPanel(options, code) {
  const name = nameInput(options, { required: true, autocomplete: "username" }), pin = pinInput(options, "current-password");
  const submit = el("button.primary.wide"), hint = el("p.hint");
  let isNew;
  const choose = (value) => {
    isNew = value;
    pin.autocomplete = isNew ? "new-password" : "current-password";
    put(submit, isNew ? "Make this player" : "Sign in");
    put(hint, isNew ? `At least ${options.min_pin} characters; more are safer.` : "Forgotten it? Whoever runs this server can reset it.");
  };
  choose(false);
  const enter = async () => {
    const key = unanswered.secretFor({ player: name.value });
    await request(isNew ? "player/create" : "player/sign-in", { name: name.value, pin: pin.value, key, seats: seats.ofThisBrowser() });
    unanswered.clear();
    settings.set("key", key);
    navigate(code ? `#table=${code}` : "#player");
  };
  return el("section.panel.narrow", {}, asyncForm([
    el("h1", {}, "Your player"),
    el("p.muted", {}, "A player finds their seats and finished matches from any device. Guests can play without one."),
    strip("I am", [[false, "Returning"], [true, "New here"]], false, choose),
    field("Name", name),
    field("PIN or password", pin),
    hint,
    plainHttpWarning(),
  ], submit, enter));
}

function changePin(options, key) {
  const pin = pinInput(options, "current-password"), newPin = pinInput(options, "new-password");
  const change = async () => {
    await request("player/pin", { key, pin: pin.value, new_pin: newPin.value });
    dialog.close();
    toast("Your PIN is changed, and your other devices are signed out.");
  };
  const fields = [field("Current PIN", pin), field("New PIN", newPin), plainHttpWarning()];
  const form = asyncForm(fields, el("button.primary.wide", {}, "Change it"), change);
  const dialog = openDialog("Change your PIN", form, (close) => button("Cancel", close));
}

async function signOut({ key, player }) {
  await request("player/sign-out", { key });
  settings.set("key", null);
  toast(`${player} is signed out.`);
  navigate("#");
}

const complain = (error) => toast(error.message);

function finishedMatch({ id, ended, names, you, scores, winners, damaged }, key) {
  if (damaged) return el("li", {}, el("p.fault", {}, "The saved copy of this match is damaged."));
  const save = () => request("player/record", { key, id }).then(({ code, text }) => download(`eights-${code}.jsonl`, text), complain);
  const when = new Date(ended * 1000).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
  return el(
    "li", {},
    el(
      "div", {},
      el(winners.includes(you) ? "p.won" : "p", {}, new Voice(names, you).victory(winners, "match")),
      el("small", {}, names.map((name, seat) => [el("bdi", {}, name), `:\u00a0${scores[seat]} · `]), when),
    ),
    el("a.button", { href: `#replay=${id}` }, "Replay"),
    button("Save", save),
  );
}

function playerPanel(options, visitor, matches) {
  const own = visitor.seats.filter((seat) => seat.owned);
  return el(
    "section.panel.narrow", {},
    el("h1", {}, el("bdi", {}, visitor.player)),
    el("div.row", {}, button("Change PIN", () => changePin(options, visitor.key)), button("Sign out", () => signOut(visitor).catch(complain))),
    el("h2.minor", {}, "Your seats"),
    own.length ? own.map((seat) => returnButton(seat)) : el("p.muted", {}, "You have no seat at a table."),
    el("h2.minor", {}, "Finished matches"),
    matches.length ? el("ol.roster.matches", {}, matches.map((match) => finishedMatch(match, visitor.key))) : el("p.muted", {}, "None yet."),
  );
}

/** `code` is that of a table to go on to, once signed in. */
export function showPlayer(options, visitor, matches, code) {
  const back = el("a.button", { href: code ? `#table=${code}` : "#" }, code ? "Back to the table" : "New table");
  show(visitor.player ? playerPanel(options, visitor, matches) : signInPanel(options, code), back);
}
