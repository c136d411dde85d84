// The clipboard, and links. A link's text is in the URL's fragment, which no server is sent.

const LONGEST_LINK = 16_000;

async function copy(text, button) {
  try {
    await navigator.clipboard.writeText(text);
    return true;
  } catch {
    // Plain http has no `navigator.clipboard`.
    const holder = element("textarea", "offscreen");
    holder.value = text;
    button.after(holder);
    holder.select();
    const copied = document.execCommand("copy");
    holder.remove();
    button.focus();
    return copied;
  }
}

/** `make` gives the text to copy, if there is any, and what to say. */
function addCopyButton(button, status, make) {
  button.onclick = async () => {
    const [text, remark] = await make();
    const refused = text !== null && !(await copy(text, button));
    status.textContent = refused ? "The browser refused to copy. Allow the clipboard." : remark;
    clearTimeout(status.timer);
    status.timer = setTimeout(() => status.replaceChildren(), 10_000);
  };
}

function idsToCopy(row) {
  if (!row) return [null, "There are no ids to copy."];
  const ids = range(0, row.count).map((n) => row.id(n));
  return [`[${ids.join(", ")}]`, `Copied ${counted(ids.length, "id")}.`];
}

function linkToCopy(text, { tokenizers, settings, caveat }) {
  const url = new URL(location.pathname, location.origin);
  url.search = new URLSearchParams(tokenizers.map((name) => ["tokenizer", name]));
  url.hash = new URLSearchParams({ length: text.length, text, ...settings });
  if (url.href.length > LONGEST_LINK) {
    return [null, "This text is too long for a link. Shorten it, or share it as a file."];
  }
  return [url.href, `Copied a link that holds the text. ${caveat}`.trim()];
}

/** What the address holds, if it is a link of ours. The text then leaves the address bar. */
function takeLink() {
  const { length, text, ...settings } = Object.fromEntries(
    new URLSearchParams(location.hash.slice(1)),
  );
  if (text === undefined) return null;
  history.replaceState(history.state, "", location.pathname + location.search);
  return { text, settings, cut: length !== undefined && Number(length) !== text.length };
}
