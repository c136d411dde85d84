// A scrolling box of blocks, of which only those in sight are drawn.

const OVERSCAN = 40;

class Windowed {
  #heights = [];
  #drawn = new Map();

  /** `draw(start, stop)` makes the element for a block of items. */
  constructor(box, draw, onDraw) {
    Object.assign(this, { box, draw, onDraw, cuts: [0] });
    this.sheet = box.appendChild(element("div", "sheet"));
    box.addEventListener("scroll", () => this.#fill(), { passive: true });
  }

  /** Block n holds the items from `cuts[n]` to `cuts[n + 1]`. Its height is a guess until drawn. */
  reset(cuts, guess, item) {
    const top = this.box.scrollTop;
    this.#heights = range(0, cuts.length - 1).map((n) =>
      this.#drawn.has(n) && cuts[n] === this.cuts[n] && cuts[n + 1] === this.cuts[n + 1]
        ? this.#heights[n]
        : guess(cuts[n], cuts[n + 1]),
    );
    this.cuts = cuts;
    this.#drawn.clear();
    if (item === undefined) this.#fill(top, true);
    else this.reveal(item, top, true);
  }

  /** Scroll no further than it takes to show an item. */
  reveal(item, top = this.box.scrollTop, force = false) {
    const block = lastAtMost(this.cuts, item);
    const start = this.#top(block);
    const away = start + this.#heights[block] < top || start > top + this.box.clientHeight;
    this.#fill(away ? start : top, force);
    const target = this.find(item)?.getBoundingClientRect();
    if (!target) return;
    const frame = this.box.getBoundingClientRect();
    const [above, below] = [target.top - frame.top - 12, target.bottom - frame.bottom + 12];
    if (above < 0 || below > 0)
      this.#fill(this.box.scrollTop + Math.min(above, Math.max(below, 0)));
  }

  find(item) {
    return this.sheet.querySelector(`[data-item="${item}"]`);
  }

  /** The first item in sight. */
  first() {
    const top = this.box.getBoundingClientRect().top;
    const items = [...this.sheet.querySelectorAll("[data-item]")];
    return Number(items.find((item) => item.getBoundingClientRect().top >= top)?.dataset.item ?? 0);
  }

  #top(block) {
    let top = 0;
    for (let n = 0; n < block; n++) top += this.#heights[n];
    return top;
  }

  #fill(top = this.box.scrollTop, force = false) {
    const [heights, { box, sheet, cuts }] = [this.#heights, this];
    // Drawing corrects the guesses, which can bring further blocks into sight.
    for (let pass = 0; pass < 8; pass++) {
      const [total, sight] = [this.#top(heights.length), box.clientHeight];
      top = Math.max(0, Math.min(top, total - sight + OVERSCAN));
      let [first, above] = [0, 0];
      while (first < heights.length - 1 && above + heights[first] < top - OVERSCAN) {
        above += heights[first++];
      }
      let [stop, reach] = [first, above];
      while (stop < heights.length && reach < top + sight + OVERSCAN) reach += heights[stop++];
      const wanted = range(first, stop);
      if (!force && wanted.every((n) => this.#drawn.has(n))) break;
      force = false;
      const atEnd = top > 0 && top + sight >= total;
      const old = this.#drawn;
      this.#drawn = new Map(wanted.map((n) => [n, old.get(n) ?? this.draw(cuts[n], cuts[n + 1])]));
      sheet.style.padding = `${above}px 0 ${total - reach}px`;
      const placed = setChildren(sheet, [...this.#drawn.values()]);
      wanted.forEach((n, place) => this.#drawn.set(n, placed[place]));
      let bottom = above;
      for (const [n, block] of this.#drawn) {
        const height = block.offsetHeight || heights[n]; // 0 while the view is hidden
        bottom += heights[n];
        // Scrolling up into a block of another height must not shift what is already in sight.
        const entering = !old.has(n) && old.has(n + 1);
        if (atEnd || entering || bottom <= top) top += height - heights[n];
        heights[n] = height;
      }
      this.onDraw();
    }
    if (Math.abs(box.scrollTop - top) >= 1) box.scrollTop = top;
  }
}
