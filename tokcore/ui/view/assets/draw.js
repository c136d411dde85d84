// One segment as an element. Text only ever enters the page as text nodes.

const TINTS = 6;
// One unknown token can swallow any amount of text, and drawing all of it would stall the page.
const LONGEST_DRAWN = 5000;
const PLAIN = /^[ -~]*$/;
const WHITESPACE = { " ": "space", "\t": "tab", "\n": "newline" };
const UNSEEN = /([\p{White_Space}\p{Cc}\p{Default_Ignorable_Code_Point}])/u;
// Joiners, variation selectors and tags shape the character before them, so they stay in place.
const SHAPING = /[\u200c\u200d\p{Variation_Selector}\u{e0020}-\u{e007f}]/u;
const SHAPED = /[^\0-\x7f][\u200c\u200d\p{Variation_Selector}\u{e0020}-\u{e007f}]*$|[\d#*]$/u;

// What each look is called in the legend.
const LOOKS = {
  split: "Several tokens",
  byte: "Byte tokens",
  special: "Special",
  added: "Added",
  unknown: "Unknown",
  missing: "No token",
  dropped: "Dropped",
  rewritten: "Rewritten",
  insertion: "Inserted on decoding",
};

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children);
  return node;
}

/** Leaves in place each child that is the same as before, which spares its layout and paint. */
function setChildren(parent, nodes) {
  const spare = new Set(parent.childNodes);
  const placed = nodes.map((node) => {
    const kept = spare.has(node) ? node : [...spare].find((old) => old.isEqualNode(node));
    spare.delete(kept);
    return kept ?? node;
  });
  for (const old of spare) old.remove();
  placed.forEach((node, n) => {
    if (parent.childNodes[n] !== node) parent.insertBefore(node, parent.childNodes[n] ?? null);
  });
  return placed;
}

const grouped = (number) => number.toLocaleString("en-US");
const counted = (number, noun) => `${grouped(number)} ${noun}${number === 1 ? "" : "s"}`;
const hex = (character) => character.codePointAt(0).toString(16).toUpperCase().padStart(4, "0");

/** Calls `plain` for each visible run, and `sign(kind, label, character)` for the rest. */
function spell(text, plain, sign) {
  let run = "";
  text.split(UNSEEN).forEach((part, n) => {
    if (n % 2 === 0 || (SHAPING.test(part) && SHAPED.test(run.slice(-16)))) {
      run += part;
      return;
    }
    if (run) plain(run);
    run = "";
    if (part in WHITESPACE) sign(WHITESPACE[part], "", part);
    else sign("unseen", part === "\r" ? "CR" : hex(part), part);
  });
  if (run) plain(run);
}

/** Signs are drawn by the style sheet, so that a selection copies the text alone. */
function appendText(node, text, { whitespace, oneLine }) {
  const sign = (kind, label, character) => {
    const mark = node.appendChild(element("span", `sign ${kind}`));
    if (label) mark.append(element("span", "silent", character));
    else if (!oneLine || kind === "space") mark.append(character);
    if (label) mark.dataset.label = label;
  };
  if (!whitespace && PLAIN.test(text)) node.append(text);
  else spell(text, (run) => node.append(run), sign);
  return node;
}

/** What stands for tokens that have no text of their own. */
function standIn({ tokens }) {
  return tokens.map(({ id, piece, kind }) => (kind === "missing" ? id : piece)).join(" ");
}

function drawCutOff() {
  const sign = element("span", "sign unseen");
  sign.dataset.label = "… the rest of this stretch is not drawn";
  return sign;
}

function drawSegment(segment, style) {
  const { text, tokens, changes } = segment;
  const node = element("span", tokens.length ? `token t${tokens[0].index % TINTS}` : "gap");
  for (const { kind } of [...tokens, ...changes]) if (kind in LOOKS) node.classList.add(kind);
  if (text) {
    appendText(node, text.slice(0, LONGEST_DRAWN), style);
    if (text.length > LONGEST_DRAWN) node.append(drawCutOff());
  } else {
    node.classList.add("textless");
    node.dataset.label = standIn(segment);
  }
  if (tokens.length > 1) {
    node.classList.add("split");
    node.dataset.tokens = tokens.length;
  }
  return node;
}

/** Explains the looks that occur in these rows, and the marks. */
function drawLegend(rows, marks = []) {
  const looks = new Set();
  for (const row of rows) {
    row.kinds.forEach((kind, n) => looks.add(row.pieces[n] || row.bytes[n] ? kind : "missing"));
    for (const { kind } of row.changes) looks.add(kind);
    if (row.firsts.some((first, n) => row.firsts[n + 1] - first > 1)) looks.add("split");
  }
  const named = new Map(Object.entries(LOOKS).flatMap(([k, v]) => (looks.has(k) ? [[v, k]] : [])));
  for (const [, , label, style] of marks) if (style !== "section") named.set(label, `as-${style}`);
  return [...named].slice(0, 16).map(([label, look]) => {
    const sample = element("span", `token sample ${look}`);
    if (look === "split") sample.dataset.tokens = 2;
    return element("li", "", sample, label);
  });
}
