// A text box that reports as one types. It takes the server's text only once: after that the
// browser's is the newer, and the server replaces it by mounting a box with another key.

const PAUSE_MS = 120;

export default function ({ parentElement, data, setStateValue }) {
  const box = parentElement.querySelector("textarea");
  if (box.dataset.key !== data.key) {
    box.dataset.key = data.key;
    box.value = data.text;
  }
  box.ariaLabel = data.label;
  box.placeholder = data.placeholder;
  box.classList.toggle("code", data.code);

  const send = () => {
    clearTimeout(box.timer);
    box.timer = undefined;
    setStateValue("text", box.value);
  };
  box.oninput = ({ inputType }) => {
    if (inputType === "insertFromPaste") return send();
    clearTimeout(box.timer);
    box.timer = setTimeout(send, PAUSE_MS);
  };
  box.onblur = () => box.timer && send();
}
