// A Crazy Eights bot for Node.js, speaking the protocol of docs/writing-bots.md.
// Try it:  eights compare "cmd:node examples/bot.js" random
const readline = require("node:readline");

const SUITS = { C: "clubs", D: "diamonds", H: "hearts", S: "spades" };

let wildRank = "8";

// Keeps its wild cards, and steers play into the suit that it holds most of.
function choose({ legal, hand }) {
  const length = (letter) => hand.filter((card) => card[1] === letter && card[0] !== wildRank).length;
  const best = (options, merit) => options.reduce((a, b) => (merit(b) > merit(a) ? b : a));

  if (legal.includes("call")) return "call";
  if (legal.includes("clubs")) return SUITS[best(Object.keys(SUITS).filter((letter) => legal.includes(SUITS[letter])), length)];
  const cards = legal.filter((action) => hand.includes(action));
  if (cards.length > 0) return best(cards, (card) => (card[0] === wildRank ? -1 : length(card[1])));
  return legal[0]; // draw or pass
}

// Standard output is for answers alone. Debug with console.error.
const answer = (fields) => console.log(JSON.stringify(fields));

readline.createInterface({ input: process.stdin }).on("line", (line) => {
  const message = JSON.parse(line);
  if (message.type === "hello") answer({ protocol: 1 });
  if (message.type === "start") wildRank = message.rules.wild_rank;
  if (message.type === "move") answer({ id: message.id, action: choose(message) });
});
