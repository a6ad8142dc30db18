// Streamlit adds a history entry whenever the choices in the address change. Back would step through
// them with nothing happening, so there is one entry for each page, which has its latest choices.
if (!window.sagKeepsOneEntryAPage) {
  window.sagKeepsOneEntryAPage = true;
  const push = history.pushState.bind(history);
  history.pushState = (state, title, url) => {
    const isSamePage = new URL(url ?? "", location.href).pathname === location.pathname;
    return isSamePage ? history.replaceState(state, title, url) : push(state, title, url);
  };
}
