// Streamlit calls the default export with each message, and what it returns on leaving the page.

const views = new WeakMap();

class View {
  stop = new AbortController();

  constructor(parent) {
    this.root = parent.querySelector(".view");
  }

  #build(mode) {
    const { root } = this;
    root.classList.add(mode);
    for (const part of root.querySelectorAll("[data-modes]")) {
      if (!part.dataset.modes.includes(mode)) part.remove();
    }
    root.hidden = false;
    const { signal } = this.stop;
    this.editor = mode === "read" ? null : new Editor(root, signal);
    this.tokens = mode === "compare" ? new Aligned(root) : new Flow(root);
    this.#addCopy(".copy-link", () => linkToCopy(draft.text, this.message.link));
    this.#addCopy(".copy-ids", async () => {
      await this.editor?.current();
      return idsToCopy(this.tokens.row);
    });
    this.resizes = new ResizeObserver(() => root.clientWidth !== this.width && this.#draw());
    this.resizes.observe(root);
    document.fonts.addEventListener("loadingdone", () => this.#draw(), { signal });
    // The card is fixed to the screen, so it would be left behind.
    addEventListener("wheel", () => this.tokens.clear(), { signal, passive: true });
    addEventListener("touchmove", () => this.tokens.clear(), { signal, passive: true });
  }

  update(status, content, setStateValue) {
    const fresh = !sameBytes(content, this.content);
    if (fresh) Object.assign(this, { content, message: readMessage(content) });
    if (!this.tokens) this.#build(this.message.mode);
    const caret = this.editor?.update({ ...this.message, ...status }, setStateValue);
    if (fresh) this.#draw(caret);
  }

  close() {
    this.stop.abort();
    this.resizes.disconnect();
  }

  #addCopy(selector, make) {
    const button = this.root.querySelector(selector);
    if (button) addCopyButton(button, this.root.querySelector(".status"), make);
  }

  #draw(caret) {
    const { root, message } = this;
    const fill = (name, nodes) =>
      root.querySelector(name) && setChildren(root.querySelector(name), nodes);
    this.width = root.clientWidth;
    root.classList.toggle("whitespace", message.whitespace);
    if (message.mode === "read") root.style.setProperty("--height", `${message.height}px`);
    for (const [name, value] of Object.entries(message.counts ?? {})) {
      fill(`[data-count="${name}"]`, drawNumber(value));
    }
    if (message.mode === "compare") fill(".totals", message.rows.map(drawTotal));
    fill(
      ".notes",
      (message.notes ?? []).map(([tone, text]) => element("p", tone, text)),
    );
    const ready = message.rows.filter((row) => row instanceof Row);
    fill(".legend", drawLegend(ready, message.marks));
    this.tokens.update(message, caret);
  }
}

/** The style sheet adds the commas, so that a script reads a bare number. */
function drawNumber(value) {
  if (typeof value !== "number") return [element("span", "", value ?? "–")];
  return grouped(value)
    .split(",")
    .map((digits) => element("span", "digits", digits));
}

function drawTotal(row) {
  const count = element("span", "number", ...drawNumber(row.count));
  const total = element("li", "", drawName(row), count, element("span", row.tone, row.remark));
  count.dataset.testid = "row-count";
  return total;
}

export default function ({ parentElement, data, setStateValue }) {
  if (!views.has(parentElement)) views.set(parentElement, new View(parentElement));
  const view = views.get(parentElement);
  view.update(...readSized(data), setStateValue);
  return () => {
    view.close();
    views.delete(parentElement);
  };
}
