// Streamlit sends a field's text when the field loses the focus, which is as the mouse goes down.
// The page may then move before the mouse comes up, and the click is lost. So the field keeps the
// focus until the click, and its text and the click reach the server together.
if (!window.sagSendsTextWithClicks) {
  window.sagSendsTextWithClicks = true;
  const DOWNLOAD = '.stDownloadButton button, [class*="st-key-made-file-"] button';
  const ACTION = `.stButton button, .stPageLink a, ${DOWNLOAD}`;
  const SUBMIT = '[class*="st-key-submit-"] button, .stButton button[kind^="primary"]';
  const FIELD = 'textarea, input:not([type="checkbox"], [type="radio"], [type="range"])';
  const CELL = "#portal textarea, #portal input";
  const TABLE_DELAY = 250; // milliseconds within which a table sends an edit made with the keys
  let typedIn = null;
  let tableKeyTime = -Infinity;
  let isRepeating = false;

  const focusedField = () => (document.activeElement?.matches(FIELD) ? document.activeElement : null);
  const cancel = (event) => {
    event.preventDefault();
    event.stopImmediatePropagation();
  };
  const pause = (milliseconds) => new Promise((resume) => setTimeout(resume, milliseconds));

  // Returns whether the field's text counts. In a list, it must leave no doubt of the option.
  const commit = (field) => {
    if (field === typedIn && field.role === "combobox" && field.ariaExpanded === "true" && field.value) {
      const options = [...document.querySelectorAll('[role="option"][id]')];
      const option = options.length === 1 ? options[0] : options.find((one) => one.textContent === field.value);
      if (!option) return false;
      option.click();
    }
    // A table closes its cell at a press outside it.
    if (field.matches(CELL)) document.body.dispatchEvent(new PointerEvent("pointerdown", { bubbles: true }));
    field.blur();
    return true;
  };

  // Streamlit does not send such a number, so the button would act on the one before it.
  const refusedNumber = () =>
    [...document.querySelectorAll('.stNumberInput input:enabled')].find(
      ({ validity }) => validity.rangeOverflow || validity.rangeUnderflow || validity.badInput,
    );

  const clickAgain = (button) => {
    isRepeating = true;
    button?.click();
    isRepeating = false;
  };

  const isDrawn = () => document.querySelector(".stApp").dataset.testScriptState === "notRunning";

  // A download's file belongs to one drawing of the page, so the click waits for the next one.
  const clickWhenDrawn = async (button) => {
    const key = [...button.closest(".stElementContainer").classList].find((name) => name.startsWith("st-key-"));
    do await pause(300);
    while (!isDrawn());
    // If the button is gone by then, as after the server has restarted, the page says so.
    const find = (name) => document.querySelector(`.${CSS.escape(name)} button`);
    clickAgain(find(key) ?? find("st-key-download_failed"));
  };

  const keepFocus = (event) => {
    if (!focusedField() || !event.target.closest?.(ACTION)) return;
    if (event.type === "mousedown") event.preventDefault();
    event.stopPropagation();
  };

  const sendText = (event) => {
    const action = event.target.closest?.(ACTION);
    if (!action || isRepeating) return;
    const field = focusedField();
    const hasNewText = field && field === typedIn;
    if (field && !commit(field) && action.matches(SUBMIT)) return cancel(event);
    const refused = action.matches(SUBMIT) && refusedNumber();
    if (refused) {
      cancel(event);
      refused.closest("details")?.setAttribute("open", "");
      refused.focus();
    } else if (action.matches(DOWNLOAD)) {
      const mustWait = hasNewText || !isDrawn() || event.timeStamp - tableKeyTime < TABLE_DELAY;
      if (!mustWait) return;
      cancel(event);
      clickWhenDrawn(action);
    } else if (!field && event.timeStamp - tableKeyTime < TABLE_DELAY) {
      cancel(event);
      pause(TABLE_DELAY).then(() => clickAgain(action));
    }
  };

  const noteTableKey = (event) => {
    if (event.target.closest?.(`.stDataFrame, ${CELL}`)) tableKeyTime = event.timeStamp;
  };

  window.addEventListener("input", (event) => (typedIn = event.target), true);
  window.addEventListener("focusin", () => (typedIn = typedIn === document.activeElement ? typedIn : null), true);
  for (const kind of ["pointerdown", "mousedown"]) window.addEventListener(kind, keepFocus, true);
  window.addEventListener("keydown", noteTableKey, true);
  window.addEventListener("click", sendText, true);
}
