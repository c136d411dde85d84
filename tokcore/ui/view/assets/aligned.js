// Several tokenizers, a row each, in columns that begin and end where all of them agree.
// The rows wrap together, like the staves of a score.

const ROW_HEIGHT = 29;
const RIGHT_TO_LEFT = /(?=\p{L})[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]/u;

class Aligned extends Pointable {
  #widths = new Map();
  #ruler = document.createElement("canvas").getContext("2d");

  constructor(root) {
    super(root);
    this.place = root.querySelector(".place");
    const draw = (start, stop) => this.#drawStaff(start, stop);
    this.pane = new Windowed(root.querySelector(".aligned"), draw, () => this.#light());
    addCursor(this.pane, this);
    this.buttons = [...root.querySelectorAll("[data-step]")];
    for (const button of this.buttons) {
      button.onclick = () => this.#jump(Number(button.dataset.step));
      button.onblur = () => this.clear();
    }
  }

  update({ text, rows, array, columns, differences, whitespace }, caret) {
    const { box } = this.pane;
    const { fontSize, fontFamily } = getComputedStyle(box);
    this.#ruler.font = `${fontSize} ${fontFamily}`;
    const longest = Math.max(...rows.map(({ name }) => shortName(name).length), 0);
    const labels = Math.round(Math.min(longest * 7 + 36, 240, box.clientWidth * 0.3));
    const width = (box.clientWidth || 900) - labels - 32;
    this.clear();
    Object.assign(this, { text, rows, style: { whitespace, oneLine: true }, visited: null });
    this.bounds = array(columns);
    this.differences = array(differences);
    this.differs = new Set(this.differences);
    this.ready = rows.filter((row) => row instanceof Row);
    const count = this.differences.length;
    this.place.textContent = this.ready.length > 1 ? counted(count, "difference") : "";
    for (const button of this.buttons) button.disabled = !count;
    box.style.setProperty("--labels", `${labels}px`);
    box.style.setProperty("--rows", rows.length);
    const column = caret === undefined ? undefined : lastAtMost(this.bounds, caret - 1);
    this.pane.reset(this.#staves(width), () => rows.length * ROW_HEIGHT + 22, column);
  }

  /** On a token, the card describes it; otherwise it lists every row's ids. */
  point(pane, column, target) {
    const token = target?.closest("[data-segment]");
    if (this.pointed?.column === column && this.pointed.token === token) return;
    this.pointed = { column, token };
    this.#light();
    const row = this.rows[token?.parentNode.dataset.row];
    const parts = row
      ? describe(row.segment(Number(token.dataset.segment)), [row.name])
      : this.#describeColumn(column);
    showCard(this.card, pane.find(column) ?? pane.box, parts);
  }

  #light() {
    if (this.pointed) this.light([this.pane.find(this.pointed.column)]);
  }

  #jump(step) {
    const { differences, pane } = this;
    const count = differences.length;
    if (this.visited === null || !pane.find(differences[this.visited])) {
      const first = pane.first();
      const next = differences.findIndex((column) => column >= first);
      this.visited = (next < 0 ? count : next) - (step > 0);
    }
    this.visited = (this.visited + step + count) % count;
    pane.reveal(differences[this.visited]);
    this.point(pane, differences[this.visited]);
    this.place.textContent = `Difference ${grouped(this.visited + 1)} of ${grouped(count)}`;
  }

  #textOf(column) {
    return this.text.slice(this.bounds[column], this.bounds[column + 1]);
  }

  #segments(row, column) {
    return range(row.columns[column], row.columns[column + 1]).map((n) => row.segment(n));
  }

  #describeColumn(column) {
    const cells = this.ready.map((row) => {
      const ids = this.#segments(row, column).flatMap(({ tokens }) => tokens.map(({ id }) => id));
      return [row.name, String(ids.length), clipped(ids, MOST_TOKENS).join(" ")];
    });
    return [...cardTitle(this.#textOf(column)), cardTable(["Tokenizer", "Tokens", "Ids"], cells)];
  }

  #measure(text, letter) {
    if (text.length > LONGEST_DRAWN || PLAIN.test(text)) return text.length * letter;
    if (!this.#widths.has(text)) {
      let width = 0;
      spell(
        text,
        (run) => (width += this.#ruler.measureText(run).width),
        (kind, label) => (width += letter * ({ space: 1, unseen: label.length }[kind] ?? 2)),
      );
      if (this.#widths.size > 200_000) this.#widths.clear();
      this.#widths.set(text, width);
    }
    return this.#widths.get(text);
  }

  #staves(room) {
    const letter = this.#ruler.measureText("0").width;
    const [cuts, count] = [[0], this.bounds.length - 1];
    let used = 0;
    for (let column = 0; column < count; column++) {
      const text = this.#textOf(column);
      const labels = text ? [text] : this.ready.map((row) => this.#standIns(row, column));
      const width = Math.max(...labels.map((label) => this.#measure(label, letter))) + 3;
      // Blank lines stay with the line before them, since each would take a whole staff.
      const startsLine = this.text[this.bounds[column] - 1] === "\n" && !/^[\r\n]*$/.test(text);
      if (used && (used + width > room || startsLine)) {
        cuts.push(column);
        used = 0;
      }
      used += width;
    }
    return count ? [...cuts, count] : cuts;
  }

  #standIns(row, column) {
    return this.#segments(row, column).map(standIn).join(" ");
  }

  #drawStaff(start, stop) {
    const names = element("div", "column names", ...this.rows.map(drawName));
    const staff = element("div", "staff", names);
    staff.style.setProperty("--count", stop - start);
    for (const column of this.#readingOrder(start, stop)) {
      const node = staff.appendChild(element("div", "column"));
      node.classList.toggle("differs", this.differs.has(column));
      node.dataset.item = column;
      this.rows.forEach((row, n) => {
        const cell = node.appendChild(element("div", "cell"));
        if (!(row instanceof Row)) return;
        cell.dataset.row = n;
        cell.style.setProperty("--colour", row.colour);
        for (let number = row.columns[column]; number < row.columns[column + 1]; number++) {
          if (row.bounds[number] - this.bounds[column] > LONGEST_DRAWN) {
            cell.append(drawCutOff());
            break;
          }
          cell.appendChild(drawSegment(row.segment(number), this.style)).dataset.segment = number;
        }
      });
    }
    return staff;
  }

  /** Columns are boxes, which the browser does not reorder, so right-to-left runs turn here. */
  #readingOrder(start, stop) {
    const order = [];
    let run = []; // from left to right
    for (const column of range(start, stop)) {
      const text = this.#textOf(column);
      const joins = RIGHT_TO_LEFT.test(text) || (run.length && !/\p{L}/u.test(text));
      // The columns of one number keep their order.
      const number = run.length && /^\p{N}/u.test(text) && /\p{N}$/u.test(this.#textOf(column - 1));
      if (!joins) run.push([column]);
      else if (number) run[0].push(column);
      else run.unshift([column]);
      if (!joins || text.includes("\n")) {
        order.push(...run);
        run = [];
      }
    }
    return [...order, ...run].flat();
  }
}

/** Without its owner, which the name's tooltip has. */
function shortName(name) {
  return name.replace(/^(auto:)?.*\/(?=.)/, "$1");
}

function drawName({ name, colour }) {
  const node = element("div", "name", shortName(name));
  node.style.setProperty("--colour", colour);
  node.title = name;
  return node;
}
