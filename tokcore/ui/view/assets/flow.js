// One tokenizer: the text as coloured tokens, linked with their ids.

const LINE_HEIGHT = 30;
const CHARACTER_WIDTH = 8.6;
const IDS_PER_BLOCK = 4; // in lines
const MARK_STYLES = ["muted", "accent", "warning", "error"];

class Flow extends Pointable {
  row = null;

  constructor(root) {
    super(root);
    const pane = (name, draw) => new Windowed(root.querySelector(name), draw, () => this.#light());
    this.tokens = pane(".tokens", (start, stop) => this.#drawTokens(start, stop));
    this.ids = pane(".ids", (start, stop) => this.#drawIds(start, stop));
    addCursor(this.tokens, this);
    addCursor(this.ids, this);
  }

  /** `caret` is a position in the text to keep in sight. */
  update({ rows, marks = [], whitespace }, caret) {
    const width = this.tokens.box.clientWidth || 600;
    const idsWidth = this.ids.box.clientWidth || 600;
    const row = (this.row = rows[0] instanceof Row ? rows[0] : null);
    this.clear();
    Object.assign(this, { marks, style: { whitespace } });
    if (!row) return [this.tokens, this.ids].forEach((pane) => pane.reset([0]));
    this.#readMarks();
    const segment = caret === undefined ? undefined : lastAtMost(row.bounds, caret - 1);
    const [cuts, lines] = this.#blocks(width / CHARACTER_WIDTH);
    this.tokens.reset(cuts, (start) => lines.get(start) * LINE_HEIGHT, segment);

    // Ids stand in columns, so every block but the last ends with a full line.
    const digits = row.ids.reduce((most, id) => Math.max(most, id.length), 3);
    const columns = Math.max(1, Math.floor((idsWidth - 24) / (digits * 7.8 + 10)));
    const size = columns * IDS_PER_BLOCK;
    const idCuts = [...range(0, Math.ceil(row.count / size)).map((n) => n * size), row.count];
    const token = segment === undefined ? undefined : Math.min(row.firsts[segment], row.count - 1);
    this.ids.box.style.setProperty("--columns", columns);
    this.ids.reset(idCuts, (start, stop) => Math.ceil((stop - start) / columns) * 22, token);
  }

  point(pane, item) {
    const token = pane === this.ids ? item : undefined;
    const number = pane === this.ids ? this.row.segmentOf(item) : item;
    if (this.pointed?.number === number && this.pointed.token === token) return;
    this.pointed = { number, token };
    const segment = this.row.segment(number);
    const [first, last] = [this.row.firsts[number], this.row.firsts[number + 1]];
    if (pane === this.ids) this.tokens.reveal(number);
    else if (first < last) this.ids.reveal(first);
    this.#light();
    const marks = this.marks.filter(([start, stop]) => start < last && first < stop);
    const labels = [...new Set(marks.map(([, , label]) => label))];
    showCard(this.card, pane.find(item) ?? pane.box, describe(segment, labels, token));
  }

  #light() {
    if (!this.pointed) return;
    const { number, token } = this.pointed;
    const { firsts } = this.row;
    const ids = token === undefined ? range(firsts[number], firsts[number + 1]) : [token];
    this.light([this.tokens.find(number), ...ids.slice(0, 99).map((n) => this.ids.find(n))]);
  }

  #readMarks() {
    this.sections = new Map();
    this.styles = new Uint8Array(this.marks.length && this.row.count);
    for (const [start, stop, label, style] of this.marks) {
      if (style !== "section") {
        for (let n = start; n < stop; n++) this.styles[n] |= 1 << MARK_STYLES.indexOf(style);
      } else if (start < stop) {
        this.sections.set(this.row.segmentOf(start), label);
      }
    }
  }

  #mark(node, first, last) {
    const bits = this.styles.subarray(first, last).reduce((all, own) => all | own, 0);
    MARK_STYLES.forEach((style, n) => bits & (1 << n) && node.classList.add(`as-${style}`));
  }

  /** Blocks end with a line where they can, and failing that before a space. */
  #blocks(perLine) {
    const { text, bounds, segmentCount } = this.row;
    const [cuts, heights] = [[0], new Map()];
    let [start, lines, lineStart] = [0, 0, 0];
    for (let n = 1; n <= segmentCount; n++) {
      const [at, size] = [bounds[n], n - start];
      const ended = at > bounds[n - 1] && text.charCodeAt(at - 1) === 10;
      const cut = ended ? size >= 40 || lines >= 8 : size >= (text[at] === " " ? 500 : 700);
      const last = cut || n === segmentCount || (this.sections.size && this.sections.has(n));
      if (ended || last) {
        lines += Math.ceil((at - lineStart + 1) / perLine);
        lineStart = at;
      }
      if (last) {
        heights.set(start, lines + this.sections.has(start));
        cuts.push((start = n));
        lines = 0;
      }
    }
    return [cuts, heights];
  }

  #drawTokens(start, stop) {
    const block = element("div", "block");
    if (this.sections.has(start)) block.dataset.section = this.sections.get(start);
    for (let n = start; n < stop; n++) {
      const node = block.appendChild(drawSegment(this.row.segment(n), this.style));
      node.dataset.item = n;
      if (this.marks.length) this.#mark(node, this.row.firsts[n], this.row.firsts[n + 1]);
    }
    return block;
  }

  #drawIds(start, stop) {
    const block = element("div", "block");
    for (let n = start; n < stop; n++) {
      const node = block.appendChild(element("span", "", this.row.id(n)));
      node.dataset.item = n;
      if (this.marks.length) this.#mark(node, n, n + 1);
    }
    return block;
  }
}
