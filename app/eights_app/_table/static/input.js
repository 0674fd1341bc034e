// Whom a key or a tap is meant for.

let tabbing = false, typed = "";
const tabbedTo = new WeakSet(); // the menus that the keyboard has reached, and so may work

const isMenu = (element) => element.matches("select");

addEventListener("keydown", (event) => (tabbing = event.key === "Tab"), true);
addEventListener("pointerdown", (event) => {
  tabbing = false;
  tabbedTo.delete(event.target);
}, true);
addEventListener("focusin", ({ target }) => (tabbing ? tabbedTo.add(target) : tabbedTo.delete(target)));

// At a table, a menu that was used with a pointer hands the keys back.
addEventListener("change", ({ target }) => {
  if (isMenu(target) && !tabbedTo.has(target) && document.querySelector(".board")) target.blur();
});

/** Whether a letter begins or goes on spelling one of the menu's options. */
function spellsOption(menu, key) {
  const begins = (text) => [...menu.options].some((option) => option.text.replaceAll(" ", "").toLowerCase().startsWith(text));
  typed = [typed + key.toLowerCase(), key.toLowerCase()].find(begins) ?? "";
  return typed !== "";
}

/** Whether a key press is free to be a shortcut. If so, it is taken from a menu that has the focus. */
export function claimKey(event) {
  const { target, key } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]")) return false;
  if (!isMenu(target)) return !target.matches("input:not([type=checkbox])");
  const claimed = tabbedTo.has(target) ? /^(ArrowLeft|ArrowRight|\S)$/ : /^(Arrow\w+|Home|End|\S)$/;
  if (!claimed.test(key) || (tabbedTo.has(target) && spellsOption(target, key))) return false;
  event.preventDefault();
  target.blur();
  return true;
}
