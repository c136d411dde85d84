// The card that describes what is under the pointer or the keyboard's cursor.

const MOST_TOKENS = 12;
const MOST_CHARACTERS = 24;
const SPELT = { whitespace: true, oneLine: true };

const REMARKS = {
  unknown: (source) => ["Lost: ", source, " became the unknown token."],
  dropped: (source) => ["Dropped: no token stands for ", source],
  rewritten: (source, result) => ["Rewritten: ", source, " decodes as ", result ?? "nothing"],
  insertion: (source, result) => ["Decoding inserts ", result],
};

function clipped(items, most) {
  return items.length > most ? [...items.slice(0, most), "…"] : items;
}

function quoted(text) {
  const characters = clipped([...text.slice(0, 4 * MOST_CHARACTERS)], MOST_CHARACTERS);
  return appendText(element("bdi", "quote"), characters.join(""), SPELT);
}

function cardTitle(text) {
  const points = [...text.slice(0, 4 * MOST_CHARACTERS)].map((character) => `U+${hex(character)}`);
  const listed = element("span", "points", clipped(points, MOST_CHARACTERS / 2).join(" "));
  return text ? [element("p", "title", quoted(text), listed)] : [];
}

function cardTable(headings, rows) {
  const line = (tag, cells) => element("tr", "", ...cells.map((cell) => element(tag, "", cell)));
  return element("table", "", line("th", headings), ...rows.map((cells) => line("td", cells)));
}

/** `current` is the index of the one token to single out, if any. */
function describe({ text, tokens, changes }, labels, current) {
  const parts = cardTitle(text);
  const skipped = Math.max(0, tokens.findIndex(({ index }) => index === current) - MOST_TOKENS + 1);
  const shown = tokens.slice(skipped, skipped + MOST_TOKENS);
  if (shown.length) {
    const cells = shown.map(({ index, id, piece, bytes, kind, inserted }) => [
      String(index),
      id,
      quoted(piece),
      clipped(bytes.match(/../g) ?? [], MOST_CHARACTERS).join(" "),
      kind === "missing" ? "no token" : inserted ? `${kind}, inserted` : kind,
    ]);
    const table = cardTable(["#", "Id", "Piece", "Bytes", "Kind"], cells);
    shown.forEach(({ index }, n) => table.rows[n + 1].classList.toggle("on", index === current));
    parts.push(table);
  }
  const remarks = changes
    .slice(0, 4)
    .map(({ kind, source, result }) =>
      REMARKS[kind](quoted(source), result ? quoted(result) : null),
    );
  if (tokens.length > 1) remarks.unshift([`Split over ${counted(tokens.length, "token")}.`]);
  if (!tokens.length && !changes.length) remarks.push(["In no token: decoding puts it back."]);
  remarks.push(...labels.map((label) => [label]));
  return [...parts, ...remarks.map((remark) => element("p", "", ...remark))];
}

function showCard(card, anchor, parts) {
  card.replaceChildren(...parts);
  card.togglePopover(true);
  const target = anchor.getClientRects()[0] ?? anchor.getBoundingClientRect();
  const { offsetWidth: width, offsetHeight: height } = card;
  const fits = target.bottom + height + 16 < innerHeight;
  card.style.left = `${Math.max(8, Math.min(target.left, innerWidth - width - 8))}px`;
  card.style.top = `${Math.max(8, fits ? target.bottom + 8 : target.top - height - 8)}px`;
}
