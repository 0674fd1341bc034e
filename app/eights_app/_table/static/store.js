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
const SEATS_KEPT = 10;

// A tab returns to its own seat unasked. Another tab is only offered it, since it may be a second player's.
export const seats = {
  ofThisTab: (code) => tab.get("seats", []).find((seat) => seat.code === code),
  ofThisBrowser: (code) => settings.get("seats", []).find((seat) => !code || seat.code === code),
  keep(code, token) {
    for (const place of [tab, settings]) {
      const others = place.get("seats", []).filter((seat) => seat.token !== token);
      place.set("seats", [{ code, token }, ...others].slice(0, SEATS_KEPT));
    }
  },
  forget(token) {
    for (const place of [tab, settings]) {
      place.set("seats", place.get("seats", []).filter((seat) => seat.token !== token));
    }
  },
};
