// Streamlit's shortcuts listen on the document, whatever has the focus. So a key that is meant for
// a focused button or an open popover stops just short of it, and does only what the browser does.
if (!window.sagKeepsFocusedKeys) {
  window.sagKeepsFocusedKeys = true;
  document.documentElement.addEventListener("keydown", (event) => {
    if (!document.querySelector(".st-key-marking") || ["Escape", "Tab"].includes(event.key)) return;
    const pressesAControl = event.key === "Enter" && event.target.closest?.("button, a, summary");
    if (pressesAControl || document.querySelector("[data-testid=stPopoverBody]")) event.stopPropagation();
  });
  // Shortcuts are ignored while a box has the focus, so one that is clicked gives it up.
  document.addEventListener("click", (event) => {
    const isOnABox = event.detail && event.target.closest?.(".st-key-marking [data-testid=stCheckbox]");
    if (isOnABox) setTimeout(() => document.activeElement?.blur());
  }, true);
}
