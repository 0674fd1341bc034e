// Plays by version 1 of the bot protocol:  eights arena "cmd:node bot.js [SKILL]" easy --games 20
import { createInterface } from "node:readline";
import { Bot } from "./eights.js";
import model from "./model.js";
import { FIELDS } from "./observe.js";

// A bad skill or message gets one line, and no stack.
process.on("uncaughtException", (error) => {
  console.error(`bot.js: ${error}`);
  process.exit(2);
});

/** Leaves out the fields that later releases add. @type {(fields: object, known: string[]) => object} */
const only = (fields, known) => Object.fromEntries(Object.entries(fields).filter(([key]) => known.includes(key)));
const skill = Number(process.argv[2] ?? 1);
let [bot, rules] = [new Bot({ skill }), {}];
/** @type {import("./eights.js").GameEvent[]} */
let events = [];

/** @param {import("./eights.js").Facts} facts */
function choose(facts) {
  try {
    return bot.move(facts);
  } catch (error) {
    // In a game that was set up in mid-hand, the events do not lead to the position.
    console.error(`Playing without the events, since ${error}`);
    return bot.move({ ...facts, events: undefined });
  }
}

for await (const line of createInterface({ input: process.stdin })) {
  const message = JSON.parse(line.trim() || "{}");
  if (message.type === "hello") console.log('{"protocol":1}');
  if (message.type === "start") {
    [bot, rules] = [new Bot({ skill, seed: message.seed }), only(message.rules, Object.keys(model.options))];
  } else if (message.type === "move") {
    events = [...events.slice(0, message.events_from), ...message.events];
    const facts = /** @type {import("./eights.js").Facts} */ (only({ ...message, rules, events }, FIELDS));
    console.log(JSON.stringify({ id: message.id, action: choose(facts) }));
  }
}
