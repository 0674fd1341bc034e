// The socket to one seat. Once seated, it reconnects until the server says not to.

import { seats } from "./store.js";

const ANSWER_WITHIN = 8000;
const LONGEST_RETRY = 5000;

export class Connection {
  #socket; #hello; #retry; #watchdog; #failures = 0;

  /** `receive` gets the server's messages, and {type: "offline"} when the connection drops. */
  constructor(hello, receive) {
    this.#hello = hello;
    this.receive = receive;
    this.#open();
  }

  send(message) {
    if (this.#socket?.readyState !== WebSocket.OPEN) return false;
    this.#socket.send(JSON.stringify(message));
    // A network can go quiet without closing anything, which only a missing answer reveals.
    if (message.type === "move" || message.type === "next") this.#expectAnswer();
    return true;
  }

  close() {
    clearTimeout(this.#retry);
    clearTimeout(this.#watchdog);
    const socket = this.#socket;
    this.#socket = null;
    socket?.close();
  }

  #open() {
    const address = new URL("api/socket", location.href);
    address.protocol = address.protocol.replace("http", "ws");
    const socket = (this.#socket = new WebSocket(address));
    const whileCurrent = (handle) => (event) => socket === this.#socket && handle(event);
    socket.onopen = whileCurrent(() => this.send(this.#hello));
    socket.onmessage = whileCurrent((event) => this.#read(JSON.parse(event.data)));
    socket.onclose = whileCurrent(() => this.#lost());
    // Only a seat already held can safely be asked for twice, so a first request waits for a busy server.
    if (this.#hello.type === "resume") this.#expectAnswer();
  }

  #expectAnswer() {
    clearTimeout(this.#watchdog);
    this.#watchdog = setTimeout(() => this.#lost(), ANSWER_WITHIN);
  }

  #read(message) {
    clearTimeout(this.#watchdog);
    this.#failures = 0;
    if (message.type === "seated") {
      this.#hello = { type: "resume", code: message.code, token: message.token };
      seats.keep(message.code, message.token);
    } else if (message.type === "closed") {
      this.close();
      if (message.reason !== "elsewhere") seats.forget(this.#hello.token);
    }
    this.receive(message);
  }

  #lost() {
    this.close();
    if (this.#hello.type === "resume") {
      this.#retry = setTimeout(() => this.#open(), Math.min(LONGEST_RETRY, 250 * 2 ** this.#failures++));
      this.receive({ type: "offline" });
    } else {
      this.receive({ type: "closed", reason: "refused", message: "The server cannot be reached." });
    }
  }
}
