// Pointing at the items of a windowed box, by mouse, touch or keyboard.

/** Lights what is pointed at, and describes it on the card. A subclass adds `point`. */
class Pointable {
  pointed = null;

  constructor(root) {
    this.root = root;
    this.card = root.querySelector(".card");
  }

  clear() {
    if (!this.pointed) return;
    this.pointed = null;
    this.light([]);
    this.card.togglePopover(false);
  }

  light(nodes) {
    for (const node of this.root.querySelectorAll(".lit")) node.classList.remove("lit");
    for (const node of nodes) node?.classList.add("lit");
  }
}

/** `view` is a `Pointable`, whose `point(pane, item, target)` this calls. */
function addCursor(pane, view) {
  const { box } = pane;
  let item = null;

  const move = (to) => {
    const count = pane.cuts.at(-1);
    if (!count) return;
    item = Math.max(0, Math.min(to, count - 1));
    pane.reveal(item);
    view.point(pane, item);
  };
  const point = ({ target }) => {
    const found = target.closest("[data-item]");
    if (found) view.point(pane, (item = Number(found.dataset.item)), target);
    else view.clear();
  };

  // Not `pointerover`, which also fires when a redraw passes under a resting pointer.
  box.addEventListener("pointermove", point);
  box.addEventListener("click", point);
  box.addEventListener(
    "pointerleave",
    ({ pointerType }) => pointerType === "mouse" && view.clear(),
  );
  box.addEventListener("wheel", () => view.clear(), { passive: true });
  box.addEventListener("blur", () => view.clear());
  box.addEventListener("focus", () => box.matches(":focus-visible") && move(pane.first()));
  box.addEventListener("keydown", (event) => {
    const from = item !== null && pane.find(item) ? item : pane.first();
    const to = { ArrowLeft: from - 1, ArrowRight: from + 1, Home: 0, End: Infinity }[event.key];
    if (to === undefined || event.altKey) return view.clear();
    event.preventDefault();
    move(to);
  });
}
