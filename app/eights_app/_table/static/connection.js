// The socket to one seat. Once seated, it reconnects until the server says not to.

import { UNREACHABLE } from "./api.js";
import { TAB, seats, unanswered } from "./store.js";

const PING_AFTER = 4000;
const ANSWER_WITHIN = 5000;
const LONGEST_RETRY = 3000;

export class Connection {
  #socket; #hello; #timer; #failures = 0;

  /** `receive` gets the server's messages, and {type: "offline"} whenever a connection drops or fails. */
  constructor(hello, receive) {
    this.#hello = hello;
    this.receive = receive;
    this.#open();
  }

  send(message) {
    if (this.#socket?.readyState !== WebSocket.OPEN) return false;
    this.#socket.send(JSON.stringify(message));
    return true;
  }

  close() {
    clearTimeout(this.#timer);
    const socket = this.#socket;
    this.#socket = null;
    socket?.close();
  }

  #after(wait, act) {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(act, wait);
  }

  #open() {
    const address = new URL("api/socket", location.href);
    address.protocol = address.protocol.replace("http", "ws");
    const socket = (this.#socket = new WebSocket(address));
    const whileCurrent = (handle) => (event) => socket === this.#socket && handle(event);
    socket.onopen = whileCurrent(() => this.send({ ...this.#hello, tab: TAB }));
    socket.onmessage = whileCurrent((event) => this.#read(JSON.parse(event.data)));
    socket.onclose = whileCurrent(() => this.#lost());
    this.#after(2 * ANSWER_WITHIN, () => this.#lost());
  }

  /** A network can go quiet without closing anything, which only a missing answer reveals. */
  #ping() {
    this.send({ type: "ping" });
    this.#after(ANSWER_WITHIN, () => this.#lost());
  }

  #read(message) {
    this.#after(PING_AFTER, () => this.#ping());
    const { code, token } = message.type === "seated" ? message : this.#hello;
    if (["seated", "closed"].includes(message.type) && message.reason !== "busy") unanswered.clear();
    if (message.type === "seated") {
      this.#failures = 0;
      this.#hello = { type: "resume", code, token, automatic: true };
      seats.keep(code, token);
    } else if (message.type === "closed") {
      if (message.reason === "busy") return this.#lost(message.message);
      this.close();
      if (["left", "freed"].includes(message.reason) || this.#hello.type === "join") seats.forget(code, token);
      else if (["gone", "refused"].includes(message.reason)) seats.stopReturning(code);
    }
    this.receive(message);
  }

  #lost(why) {
    this.close();
    if (this.#hello.type === "resume") {
      this.#hello.automatic = true;
      this.#after(Math.min(LONGEST_RETRY, 250 * 2 ** this.#failures++), () => this.#open());
      this.receive({ type: "offline", why });
    } else {
      this.receive({ type: "closed", reason: "refused", message: why ?? UNREACHABLE });
    }
  }
}
