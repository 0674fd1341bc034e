// Chooses the screen from the address: #table=CODE, #player, #replay, or the start.

import { request } from "./api.js";
import { button, closeDialogs } from "./dom.js";
import { showHome } from "./home.js";
import { plainCode, showInvitation } from "./invitation.js";
import { showPlayer } from "./player.js";
import { showReplay } from "./replay.js";
import { notice, showWaiting, sit } from "./session.js";
import { seats, settings } from "./store.js";

const RETRY_AFTER = 3000;
let visit;

/** {player, seats}: who this browser is signed in as, and the seats that it can open. */
async function seatsHeld() {
  const key = settings.get("key"), visitor = await request("seats", { key, seats: seats.ofThisBrowser() });
  return { ...visitor, key: visitor.player && key };
}

/** A refusal settles the matter, unless the fault is the server's own. */
async function finishLeaving() {
  for (const seat of seats.leaving()) {
    const error = await request("leave", seat).then(() => null, (error) => error);
    if (error && !error.status) throw new Error(`${error.message} Your seat will be given up once it answers.`);
    if (!(error?.status >= 500)) seats.stopLeaving(seat);
  }
}

/** Asks for all that the screen needs, and returns the function that shows it. */
async function prepare(signal, chosen) {
  const [, screen, detail] = location.hash.match(/^#?([a-z]*)=?(.*)/);
  const code = screen === "table" && plainCode(detail), seat = code && seats.ofThisTab(code);
  if (seat) {
    return () => {
      showWaiting();
      sit({ type: "resume", ...seat, automatic: !chosen }, signal, () => route()); // if refused, the tab forgets it
    };
  }
  await finishLeaving();
  const options = await request("options"), visitor = await seatsHeld();
  if (screen === "replay") return () => showReplay(options, visitor, detail, signal);
  if (screen === "table") {
    const invitation = await request("invitation", { code }).catch((error) => (error.status < 500 ? error : Promise.reject(error)));
    return () => showInvitation(options, visitor, code, invitation, signal);
  }
  if (screen === "player") {
    if (visitor.player && detail) return () => location.replace(`#table=${plainCode(detail)}`);
    const matches = visitor.player && (await request("player/matches", { key: visitor.key })).matches;
    return () => showPlayer(options, visitor, matches, plainCode(detail));
  }
  return () => showHome(options, visitor, signal);
}

async function route(chosen = false) {
  visit?.abort();
  closeDialogs();
  const { signal } = (visit = new AbortController());
  const present = await prepare(signal, chosen).catch((error) => () => {
    notice(error.message, button("Try again", () => route(), ".primary"));
    setTimeout(() => signal.aborted || route(), RETRY_AFTER);
  });
  if (!signal.aborted) present();
}

addEventListener("hashchange", (event) => route(event.detail));
// Signing in or out in another tab changes whose screen this is, unless it shows a table.
addEventListener("storage", ({ key }) => key === "eights.key" && !document.querySelector(".board, .roster:not(.matches)") && route());
route();
