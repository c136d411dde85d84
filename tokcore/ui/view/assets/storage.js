// The tab's own storage, which outlasts a reload and goes when the tab closes.

function remember(name, value) {
  try {
    sessionStorage.removeItem(`tokcore:${name}`); // so that no older value stays if this one is too large
    sessionStorage.setItem(`tokcore:${name}`, JSON.stringify(value));
  } catch {
    // The browser has no room, or forbids storage.
  }
}

function recall(name) {
  try {
    return JSON.parse(sessionStorage.getItem(`tokcore:${name}`));
  } catch {
    return null;
  }
}
