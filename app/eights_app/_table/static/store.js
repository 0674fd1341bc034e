// What the browser remembers. Storage may be switched off, and then it lasts only until a reload.

function store(kind) {
  const memory = new Map();
  return {
    get(key, otherwise = null) {
      try {
        return JSON.parse(window[kind].getItem(`eights.${key}`)) ?? otherwise;
      } catch {
        return memory.get(key) ?? otherwise;
      }
    },
    set(key, value) {
      memory.set(key, value);
      try {
        window[kind].setItem(`eights.${key}`, JSON.stringify(value));
      } catch {}
    },
  };
}

export const settings = store("localStorage");
const tab = store("sessionStorage");
const SEATS_KEPT = 30;

/** The key that signing in gave this browser. */
export const account = {
  get key() {
    return settings.get("key");
  },
  set key(key) {
    settings.set("key", key);
  },
};

const without = (place, code, token) => place.get("seats", []).filter((seat) => seat.code !== code || seat.token !== token);

// A tab returns to its own seat unasked. Another tab is only offered it, since it may be a second player's.
export const seats = {
  ofThisTab: (code) => tab.get("seats", []).find((seat) => seat.code === code),
  ofThisBrowser: () => settings.get("seats", []),
  keep(code, token) {
    for (const place of [tab, settings]) place.set("seats", [{ code, token }, ...without(place, code, token)].slice(0, SEATS_KEPT));
  },
  /** The seat is still offered, should the server turn out to have it. */
  stopReturning: (code) => tab.set("seats", tab.get("seats", []).filter((seat) => seat.code !== code)),
  forget(code, token) {
    seats.stopReturning(code);
    settings.set("seats", without(settings, code, token));
  },
};
