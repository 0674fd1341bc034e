// One session at a table: passes the server's messages to the lobby or the match.

import { withCards } from "./cards.js";
import { Connection } from "./connection.js";
import { accountLink, banner, button, closeDialogs, download, el, navigate, show, toast } from "./dom.js";
import { Lobby } from "./lobby.js";
import { Pacer } from "./pacer.js";
import { Play } from "./play.js";
import { seats, settings } from "./store.js";

const WAYS_BACK = { elsewhere: "Play here instead", paused: "Return to your seat" };

/** Take a seat with the message `hello`, until `signal` aborts. `refused` hears why, if there is none. */
export function sit(hello, signal, refused) {
  const over = new AbortController();
  let lobby, play, latest, code;

  const send = (message) => connection.send(message);
  const leave = () => {
    seats.leave(code);
    navigate("#");
  };
  const pacer = new Pacer((state) => {
    if (state.phase === "lobby") (lobby ??= new Lobby(send, leave, code)).show(state);
    else (play ??= new Play(send, leave, state.expert, over.signal)).show(state);
  });
  const handlers = {
    seated(message) {
      // Pushed rather than assigned, which would make the router take this seat a second time.
      if (!code && hello.type === "create") history.pushState(null, "", `#table=${message.code}`);
      code = message.code;
      pacer.clear();
      play?.reconnected();
    },
    state(state) {
      // The server sends each event and result once.
      if (state.events) state.history = [...(latest?.history ?? []).slice(0, state.events_from), ...state.events];
      state.results ??= latest?.results;
      state.stand_ins ??= latest?.stand_ins;
      banner(state.saved ? "" : "The server cannot save this table. Play on.");
      pacer.add((latest = state));
    },
    advice: (message) => play?.coach.hear(message),
    review: (message) => play?.review.hear(message),
    news: (message) => toast(message.message, 12),
    record: (message) => download(`eights-${code}.jsonl`, message.text),
    refused(message) {
      play?.moves.forget();
      toast(withCards(message.message));
    },
    offline: ({ why }) => banner(`${why ?? "The server cannot be reached."} Reconnecting…`),
    closed({ reason, message }) {
      end();
      const table = code ?? hello.code, signIn = (reason === "gone" || !settings.get("key")) && accountLink(null, table);
      if (reason === "left") location.hash = "";
      else if (reason in WAYS_BACK) notice(message, button(WAYS_BACK[reason], () => navigate(`#table=${table}`, true), ".primary"), signIn);
      else if (!code && reason === "gone" && hello.type !== "resume") {
        toast(message); // the form is out of date, as after being signed out from another device
        navigate(location.hash);
      } else if (!code) refused(message);
      else notice(message, button("Look again", () => navigate(`#table=${code}`)), signIn);
    },
  };
  const connection = new Connection(hello, (message) => handlers[message.type]?.(message));

  function end() {
    over.abort();
    connection.close();
    pacer.clear();
    banner();
    closeDialogs();
    document.title = "Crazy Eights";
  }
  signal.addEventListener("abort", () => {
    end();
    if (code) showWaiting(); // the next screen may be slow to come, and this one's controls are dead
  });
}

export const showWaiting = () => show(el("p.panel.narrow", {}, "One moment…"));

export function notice(text, action, tools = []) {
  const home = el("a.button", { href: "#" }, "New table");
  show(el("section.panel.narrow", {}, el("h1", { role: "alert" }, text), el("div.row.end", {}, home, action)), tools);
}
