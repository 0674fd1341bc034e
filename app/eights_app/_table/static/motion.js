// Cards in flight. The position is already drawn when these start, so skipping them loses nothing.

import { settle } from "./dom.js";
import { pause } from "./pacer.js";

const stillness = matchMedia("(prefers-reduced-motion: reduce)");

function timing(delay = 0) {
  if (stillness.matches || document.hidden || !pause()) return null;
  return { duration: Math.min(380, pause() * 0.7), delay, easing: "cubic-bezier(.2, .7, .3, 1)", fill: "backwards" };
}

/** The keyframe that puts an element over a rectangle of the screen. */
function over(element, there) {
  const here = element.getBoundingClientRect();
  const x = there.left + there.width / 2 - here.left - here.width / 2;
  const y = there.top + there.height / 2 - here.top - here.height / 2;
  return { translate: `${x}px ${y}px`, scale: Math.min(1, there.height / here.height) };
}

export function flyFrom(element, there, delay) {
  const options = timing(delay);
  if (!options) return;
  element.animate([over(element, there), { translate: "0 0", scale: 1 }], options);
  settle(element.parentNode, options.delay + options.duration / 2);
}

/** Send a passing element away, and then remove it. */
export function flyOff(element, there, delay) {
  const options = timing(delay);
  if (options) element.animate([{}, { ...over(element, there), opacity: 0.4 }], options).onfinish = () => element.remove();
  else element.remove();
}
