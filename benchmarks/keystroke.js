// Times one key: from its `keydown` to the end of the first frame that shows `selector`.
(box, [key, selector]) => {
  const root = box.getRootNode();
  window.painted = new Promise((resolve) => {
    const pressed = (event) => {
      if (event.key !== key) return;
      box.removeEventListener("keydown", pressed);
      const changes = new MutationObserver(() => {
        if (!root.querySelector(selector)) return;
        changes.disconnect();
        // A message that is posted before a frame is drawn arrives just after it.
        const channel = new MessageChannel();
        channel.port1.onmessage = () => resolve(performance.now() - event.timeStamp);
        requestAnimationFrame(() => channel.port2.postMessage(null));
      });
      changes.observe(root, { subtree: true, childList: true, attributes: true });
    };
    box.addEventListener("keydown", pressed);
  });
}
