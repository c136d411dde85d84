// The text box. The browser owns what is typed; the server's text replaces it only when its
// revision rises. See editor.py for the other side.

const PAUSE_MS = 600;
const RETRY_MS = 3000;
const LONGEST_UNDOABLE = 20_000; // a longer insertion stalls the browser

// Outlives a page, so that the next page's box sends any keystroke that was still on its way.
const draft = { text: "", revision: -1, serial: 0 };

const withLineFeeds = (text) => text.replace(/\r\n?/g, "\n");

/** A text box turns CR and CRLF into LF. This applies its edit to the text as it really is. */
function keepLineEnds(text, value, caret, pasted) {
  const [old, inserted] = [withLineFeeds(text), withLineFeeds(pasted)];
  const shorter = Math.min(old.length, value.length);
  let [head, tail] = [0, 0];
  while (tail < Math.min(shorter, value.length - caret) && old.at(~tail) === value.at(~tail))
    tail++;
  const furthest = Math.min(shorter - tail, caret - inserted.length);
  while (head < furthest && old[head] === value[head]) head++;
  const middle = value.slice(head, value.length - tail);
  const edited =
    text.slice(0, realPosition(text, head)) +
    (middle === inserted ? pasted : middle) +
    text.slice(realPosition(text, old.length - tail));
  return withLineFeeds(edited) === value ? edited : value;
}

function realPosition(text, position) {
  for (let at = text.indexOf("\r\n"); at >= 0 && at < position; at = text.indexOf("\r\n", at + 2)) {
    position++;
  }
  return position;
}

class Editor {
  #sent = 0;
  #received = 0;
  #pasted = "";
  #started = false;
  #replacing = false;
  #pausing = false;
  #link = null;
  #waiters = [];

  constructor(root, signal) {
    this.root = root;
    const box = (this.box = root.querySelector("textarea"));
    box.onpaste = ({ clipboardData }) => (this.#pasted = clipboardData.getData("text/plain"));
    box.oninput = () => this.#replacing || this.#typed();
    box.onblur = () => this.#sent < draft.serial && this.#send();
    root.querySelector(".line-ends button").onclick = () => this.#edit(box.value);
    addEventListener("hashchange", () => this.#follow(), { signal });
    // Streamlit would send a click and the pause as one, and rerun only this fragment.
    const defer = () => this.#pausing && this.#later(PAUSE_MS, true);
    for (const kind of ["click", "keydown"]) addEventListener(kind, defer, { capture: true, signal });
    addEventListener("pagehide", () => remember("text", draft.text), { signal });
    signal.onabort = () => {
      clearTimeout(this.timer);
      remember("text", draft.text);
    };
  }

  /** Gives the caret's position if the text has changed. */
  update({ text, revision, serial, waiting, settled, untouched }, setStateValue) {
    const kept = untouched && draft.revision < 0 ? recall("text") : null;
    this.setStateValue = setStateValue;
    const replaced = revision > draft.revision;
    const moved = this.#started && (replaced || serial > this.#received);
    if (replaced) {
      draft.text = text;
      draft.serial = this.#sent = serial;
    } else if (revision < draft.revision || serial < this.#received) {
      // The server has restarted, or has let this visit expire: tell it the text again.
      draft.serial++;
      this.#sent = serial;
    }
    if (replaced || !this.#started) this.#replace(draft.text);
    draft.revision = revision;
    this.#received = serial;
    if (this.#link?.serial <= serial) this.#link = null;
    this.#started = true;
    if (serial < draft.serial) {
      if (serial >= this.#sent) this.#send();
    } else {
      clearTimeout(this.timer);
      this.#pausing = false;
      if (waiting) this.#later(100);
      else if (!settled) this.#later(PAUSE_MS, true);
      for (const resolve of this.#waiters.splice(0)) resolve();
    }
    this.root.classList.toggle("waiting", waiting);
    this.#showState();
    if (!this.#follow() && kept !== null && kept !== text) {
      this.#replace(kept);
      this.#edit(kept);
    }
    return moved ? realPosition(draft.text, this.box.selectionEnd) : undefined;
  }

  /** Resolves once what is shown is the result for what is typed. */
  current() {
    return this.#received >= draft.serial || new Promise((resolve) => this.#waiters.push(resolve));
  }

  #typed() {
    const { value, selectionEnd } = this.box;
    const returns = draft.text.includes("\r") || this.#pasted.includes("\r");
    const text = returns ? keepLineEnds(draft.text, value, selectionEnd, this.#pasted) : value;
    this.#pasted = "";
    this.root.querySelector(".cut-link").hidden = true;
    this.#edit(text);
  }

  /** One edit travels at a time, so that fast typing builds no queue. */
  #edit(text) {
    draft.text = text;
    draft.serial++;
    if (this.#received >= this.#sent) this.#send();
    this.#showState();
  }

  #send(paused = false) {
    this.#sent = draft.serial;
    // Streamlit passes on only a value that has changed, hence the time.
    const time = performance.now();
    this.setStateValue("edit", { ...draft, paused, settings: this.#link?.settings, time });
    this.#later(RETRY_MS);
  }

  #later(delay, paused) {
    this.#pausing = paused;
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.#send(paused), delay);
  }

  /** Gives whether the address held a link. */
  #follow() {
    const link = takeLink();
    if (!link) return false;
    this.#link = { settings: link.settings, serial: draft.serial + 1 };
    this.#replace(link.text);
    this.#edit(link.text);
    this.root.querySelector(".cut-link").hidden = !link.cut;
    return true;
  }

  /** As an edit where it can be, so that undo brings back what an example replaced. */
  #replace(text) {
    const { box } = this;
    const value = withLineFeeds(text);
    if (this.#started && value !== box.value && value.length < LONGEST_UNDOABLE) {
      const focused = box.getRootNode().activeElement ?? document.activeElement;
      this.#replacing = true;
      box.focus({ preventScroll: true });
      box.select();
      if (box.matches(":focus")) document.execCommand("insertText", false, value);
      this.#replacing = false;
      if (focused !== box) box.blur();
      focused?.focus({ preventScroll: true });
    }
    if (box.value !== value) box.value = value;
    box.setSelectionRange(0, 0);
    box.scrollTop = 0;
    if (this.#started) box.scrollIntoView({ block: "nearest" });
  }

  #showState() {
    this.root.classList.toggle("stale", this.#received < draft.serial);
    this.root.querySelector(".line-ends").hidden = !draft.text.includes("\r");
  }
}
