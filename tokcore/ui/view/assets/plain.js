// A text to read and copy. It shares a scope with draw.js and copy.js.

export default function ({ parentElement, data: { label, text, height } }) {
  const [place, status, button, box] = parentElement.querySelectorAll("span, button, code");
  place.textContent = box.ariaLabel = label;
  button.ariaLabel = `Copy: ${label}`;
  box.style.height = `${height}px`;
  if (box.textContent !== text) box.textContent = text;
  addCopyButton(button, status, () => [text, "Copied."]);
}
