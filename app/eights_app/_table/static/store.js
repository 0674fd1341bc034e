// What the browser remembers. Storage may be switched off, and then it lasts only until a reload.

function store(kind) {
  let place = {};
  try {
    place = window[kind] ?? place;
  } catch {}
  return {
    get: (key, otherwise = null) => JSON.parse(place[`eights.${key}`] ?? null) ?? otherwise,
    set: (key, value) => (place[`eights.${key}`] = JSON.stringify(value)),
  };
}

export const settings = store("localStorage");
const tab = store("sessionStorage");
const SEATS_KEPT = 30;

const newSecret = () => btoa(String.fromCharCode(...crypto.getRandomValues(new Uint8Array(24))));

/** A request keeps its secret until it is answered, so that the server knows a repeat for what it is. */
export const unanswered = {
  secretFor(request) {
    const text = JSON.stringify(request);
    if (tab.get("unanswered")?.text !== text) tab.set("unanswered", { text, secret: newSecret() });
    return tab.get("unanswered").secret;
  },
  clear: () => tab.set("unanswered", null),
};

/** The server notes which tab a seat was last chosen in, and lets no other take it unasked. */
export const TAB = tab.get("name") ?? newSecret();
tab.set("name", TAB);

const without = (place, code, token, list = "seats") => place.get(list, []).filter((seat) => seat.code !== code || seat.token !== token);

// A tab returns to its own seat unasked. Another tab is only offered it, since it may be a second player's.
export const seats = {
  ofThisTab: (code) => tab.get("seats", []).find((seat) => seat.code === code),
  ofThisBrowser: () => settings.get("seats", []),
  keep(code, token) {
    for (const place of [tab, settings]) place.set("seats", [{ code, token }, ...without(place, code, token)].slice(0, SEATS_KEPT));
    seats.stopLeaving({ code, token });
  },
  /** The seat is still offered, should the server turn out to have it. */
  stopReturning: (code) => tab.set("seats", tab.get("seats", []).filter((seat) => seat.code !== code)),
  forget(code, token) {
    seats.stopReturning(code);
    settings.set("seats", without(settings, code, token));
  },
  /** The server is told as soon as it can be reached, even if that is on another day. */
  leave(code) {
    const seat = seats.ofThisTab(code);
    seats.forget(code, seat.token);
    settings.set("leaving", [...seats.leaving(), { ...seat, tab: TAB }]);
  },
  leaving: () => settings.get("leaving", []),
  stopLeaving: ({ code, token }) => settings.set("leaving", without(settings, code, token, "leaving")),
};
