// What the forms share.

import { el, put } from "./dom.js";
import { sit } from "./session.js";
import { settings } from "./store.js";

export const field = (label, control) => el("label.field", {}, el("span", {}, label), control);

export function nameInput(options, attributes) {
  return el("input", { maxlength: options.max_name, autocomplete: "nickname", value: settings.get("name", ""), ...attributes });
}

/** Radio buttons in a strip. `choices` are [value, label] pairs. */
export function strip(legend, choices, chosen, changed) {
  const radios = choices.map(([value, label]) =>
    el("label", {}, el("input", { type: "radio", name: legend, checked: value === chosen, onchange: () => changed(value) }), el("span", {}, label)));
  return el("fieldset.field", {}, el("legend", {}, legend), el("div.strip", {}, radios));
}

/** A form that waits for `act`, and stays to show why if that fails. */
export function asyncForm(content, submit, act) {
  const fault = el("p.fault", { role: "alert" });
  const onsubmit = async (event) => {
    event.preventDefault();
    put(fault);
    submit.disabled = true;
    await act().catch((error) => put(fault, error.message));
    submit.disabled = false;
  };
  return el("form.stack", { onsubmit }, content, fault, submit);
}

/** A form that asks for a seat with the message from `hello`. */
export function seatForm(content, submit, hello, signal) {
  return asyncForm(content, submit, () => new Promise((_, reject) => sit(hello(), signal, (why) => reject(new Error(why)))));
}
