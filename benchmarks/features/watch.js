// Notes the last input event, and the paint that follows the end of the script's runs.
// The rerun that a pause in typing sets off, for the tables below, is not waited for.
() => {
  const QUIET_MS = 450;
  const app = document.querySelector('[data-testid="stApp"]');
  window.watched?.stop.abort();
  const watched = (window.watched = { input: 0, done: 0, stop: new AbortController() });
  const { signal } = watched.stop;
  for (const kind of ["click", "keydown", "input"]) {
    const note = ({ timeStamp }) => Object.assign(watched, { input: timeStamp, done: 0 });
    addEventListener(kind, note, { capture: true, signal });
  }
  const observer = new MutationObserver(() => {
    if (app.dataset.testScriptState === "notRunning") {
      requestAnimationFrame(() => setTimeout(() => (watched.done = performance.now())));
    } else if (watched.done && performance.now() - watched.done > QUIET_MS) {
      observer.disconnect();
    }
  });
  observer.observe(app, { attributeFilter: ["data-test-script-state"] });
  signal.onabort = () => observer.disconnect();
};
