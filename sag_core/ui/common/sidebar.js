// On a phone the sidebar covers the page, so it closes once a page has been chosen in it.
if (!window.sagClosesSidebar) {
  window.sagClosesSidebar = true;
  const close = (event) => {
    if (!matchMedia("(max-width: 768px)").matches || !event.target.closest?.(".st-key-navigation a")) return;
    setTimeout(() => document.querySelector('[data-testid="stSidebarCollapseButton"] button')?.click());
  };
  window.addEventListener("click", close, true);
}
