// Reads what component.py sends. Positions count UTF-16 units.

/** The JSON at the start of these bytes, and the rest of them. */
function readSized(bytes) {
  const end = 4 + new DataView(bytes.buffer, bytes.byteOffset).getUint32(0, true);
  return [JSON.parse(new TextDecoder().decode(bytes.subarray(4, end))), bytes.subarray(end)];
}

function sameBytes(ours, theirs) {
  return ours.length === theirs?.length && ours.every((byte, n) => byte === theirs[n]);
}

function readMessage(bytes) {
  const [message, rest] = readSized(bytes);
  const numbers = new Int32Array(new Uint8Array(rest).buffer); // copied, to align it
  message.array = (slice) => numbers.subarray(...slice);
  message.rows = message.rows.map((row) => (row.ids ? new Row(row, message) : row));
  return message;
}

/** One tokenizer's reading of the text, as segments of whole graphemes. */
class Row {
  constructor(fields, { text, array }) {
    Object.assign(this, fields);
    this.text = text;
    this.entries = array(fields.entries);
    this.bounds = array(fields.bounds);
    this.firsts = array(fields.firsts);
    this.columns = fields.columns && array(fields.columns);
    this.changed = fields.changed?.map(array) ?? [];
    const [starts, ends] = fields.changeSpans?.map(array) ?? [];
    this.changes = fields.changes.map(([kind, result], n) => {
      const [start, end] = [starts[n], ends[n]];
      return { kind: start === end ? "insertion" : kind, source: text.slice(start, end), result };
    });
    this.inserted = new Set(fields.inserted);
    this.count = this.entries.length;
    this.segmentCount = this.bounds.length - 1;
  }

  id(index) {
    return this.ids[this.entries[index]];
  }

  token(index) {
    const entry = this.entries[index];
    const [piece, bytes] = [this.pieces[entry], this.bytes[entry]];
    const kind = piece || bytes ? this.kinds[entry] : "missing";
    return { index, id: this.ids[entry], piece, bytes, kind, inserted: this.inserted.has(index) };
  }

  segment(number) {
    const [low, high] = this.changed.map((side) => side[number]);
    return {
      number,
      text: this.text.slice(this.bounds[number], this.bounds[number + 1]),
      tokens: range(this.firsts[number], this.firsts[number + 1]).map((n) => this.token(n)),
      changes: low < high ? this.changes.slice(low, high) : [],
    };
  }

  segmentOf(token) {
    return lastAtMost(this.firsts, token);
  }
}

function range(start, stop) {
  const numbers = [];
  for (let n = start; n < stop; n++) numbers.push(n);
  return numbers;
}

/** Which interval of these rising bounds holds a value; the first or last if none does. */
function lastAtMost(bounds, value) {
  let [low, high] = [0, bounds.length - 2];
  while (low < high) {
    const middle = (low + high + 1) >> 1;
    if (bounds[middle] <= value) low = middle;
    else high = middle - 1;
  }
  return low;
}
