// Chooses the screen from the address: #table=CODE, #replay, or the start.

import { button, closeDialogs, el, show } from "./dom.js";
import { plainCode, showHome, showJoin } from "./home.js";
import { showReplay } from "./replay.js";
import { notice, sit } from "./session.js";
import { seats } from "./store.js";

let visit;

function route(options) {
  visit?.abort();
  closeDialogs();
  const { signal } = (visit = new AbortController());
  const code = location.hash.startsWith("#table=") && plainCode(location.hash);
  const seat = code && seats.ofThisTab(code);
  if (seat) {
    show(el("p.panel.narrow", {}, "Finding your seat…"));
    sit({ type: "resume", ...seat }, signal, notice);
  } else if (code) showJoin(options, code, signal);
  else if (location.hash === "#replay") showReplay(options, signal);
  else showHome(options, signal);
}

const options = await fetch("api/options").then((response) => response.json()).catch(() => null);
if (options) {
  addEventListener("hashchange", () => route(options));
  route(options);
} else {
  notice("The server cannot be reached.", button("Try again", () => location.reload(), ".primary"));
}
