// Building elements. Strings only ever become text nodes, so a name can never become markup.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  return put(element, ...children);
}

/** Replace an element's children. Arrays are flattened; false and null are left out. */
export function put(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child !== false && child != null));
  return element;
}

/** Like `put`, but children that stay are not touched, so they keep their focus and a tap in progress. */
export function keep(element, children) {
  for (const child of [...element.children]) if (!children.includes(child)) child.remove();
  children.forEach((child, index) => element.children[index] === child || settle(element.insertBefore(child, element.children[index] ?? null)));
}

const SETTLING = 400;

/** What has just appeared or moved takes no tap for a moment: any tap that soon was aimed at something else. */
export function settle(element, longer = 0) {
  element.animate({ pointerEvents: ["none", "none"] }, SETTLING + longer);
}

/** Show the screen at this address afresh, even if it is the present one. `chosen` lets it move a seat here. */
export function navigate(hash, chosen = false) {
  if (hash !== location.hash) history.pushState(null, "", hash);
  dispatchEvent(new CustomEvent("hashchange", { detail: chosen }));
}

/** The way to sign in, or to the player's own screen. Signing in leads back to the table with this code. */
export function accountLink(player, code) {
  return el("a.button.account", { href: code && !player ? `#player=${code}` : "#player" }, el("bdi", {}, player ?? "Sign in"));
}

/** el("button.primary", {onclick}, "Deal") */
export function el(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  return fill(element, attributes, children);
}

export function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

export function button(label, onclick, style = "", attributes = {}) {
  return el(`button${style}`, { type: "button", onclick, ...attributes }, label);
}

/** `choices` are [value, text] pairs. */
export function select(choices, chosen, attributes = {}) {
  const options = choices.map(([value, text]) => el("option", { value, selected: value === chosen }, text));
  return el("select", attributes, options);
}

export function toggle(label, checked, changed) {
  const onchange = (event) => changed(event.target.checked);
  return el("label.toggle", {}, el("input", { type: "checkbox", role: "switch", checked, onchange }), label);
}

export function show(content, tools = []) {
  put(document.getElementById("screen"), content);
  put(document.getElementById("tools"), tools);
  scrollTo(0, 0);
  settle(document.body);
}

// A dialog covers all that is outside it, so the alerts move into whichever is open.
const alerts = document.getElementById("alerts");

function removeDialog(dialog) {
  if (dialog.contains(alerts)) document.body.append(alerts);
  dialog.remove();
  settle(document.body);
}

export function openDialog(title, content, actions = () => []) {
  const close = () => dialog.close();
  const dialog = el(
    "dialog",
    { "aria-labelledby": "dialog-title", onclose: () => removeDialog(dialog) },
    el("h2", { id: "dialog-title" }, title),
    content,
    el("div.row.end", {}, actions(close)),
  );
  closeDialogs();
  dialog.append(alerts);
  document.body.append(dialog);
  dialog.showModal();
  dialog.scrollTop = 0;
  settle(dialog);
  return dialog;
}

export function closeDialogs() {
  for (const dialog of document.querySelectorAll("dialog")) {
    dialog.close();
    removeDialog(dialog);
  }
}

let toastTimer;

export function toast(text, seconds = 4) {
  const box = put(document.getElementById("toast"), el("p", {}, text));
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => put(box), seconds * 1000);
}

/** A warning that stays until the next replaces it. Without text, there is none. */
export function banner(text = "") {
  const box = document.getElementById("banner");
  if (box.textContent !== text) put(box, text ? el("p.banner", {}, text) : null);
}

/** Say something to screen readers only. */
export function speak(text) {
  const region = document.getElementById("spoken");
  region.append(el("p", {}, text));
  while (region.children.length > 8) region.firstChild.remove();
}

export function download(name, text) {
  const href = URL.createObjectURL(new Blob([text], { type: "application/jsonl" }));
  el("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
