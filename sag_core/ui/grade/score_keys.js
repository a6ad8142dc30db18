// Gives the score that is typed. It counts at once unless a longer one starts the same way, as 10
// and 1.5 do after a 1. Then it is shown, and waits for further keys or Enter.
const FIELD = 'textarea, [contenteditable], input:not([type="checkbox"])';
const LONGEST_REDRAW_MS = 1500;
const PAUSE_BETWEEN_SCORES_MS = 500;
// It outlives the answer, so that the 5 of a mistyped "2.5" is not taken for the next one's score.
const keys = (window.sagScoreKeys ??= { typed: "", droppedAt: -Infinity });

export default function ({ data: { answer, scores, hint }, parentElement, setTriggerValue }) {
  const line = parentElement.querySelector("p");
  const startsAScore = (text) => scores.some((score) => score !== text && score.startsWith(text));
  const scoreOf = (text) => scores.find((score) => Number(score) === Number(text));
  let givenAt = -Infinity;

  const show = (typed) => {
    keys.typed = typed;
    line.className = typed ? "typed" : "";
    if (!typed) line.textContent = hint;
    else if (scoreOf(typed)) line.textContent = `Press Enter to give ${scoreOf(typed)}, or type on.`;
    else if (startsAScore(typed)) line.textContent = `${typed}…`;
    else line.textContent = `${typed} is not on the scale. Press Esc, and type again.`;
  };

  const give = (score) => {
    show("");
    keys.givenAt = givenAt = performance.now();
    setTriggerValue("score", score);
  };

  const onKey = (event) => {
    const isElsewhere =
      event.composedPath()[0].matches?.(FIELD) || document.querySelector("[data-testid=stPopoverBody]");
    if (isElsewhere || event.ctrlKey || event.metaKey || event.altKey || event.key === "Shift") return;
    const now = performance.now();
    const followsADroppedKey = now - keys.droppedAt < PAUSE_BETWEEN_SCORES_MS;
    const endsANumber = (keys.typed || followsADroppedKey) && ["Enter", "Backspace"].includes(event.key);
    if (!/^[-\d.,]$/.test(event.key) && !endsANumber) return show("");
    event.preventDefault();
    event.stopImmediatePropagation();
    // Keys are dropped until the next answer is on screen, and so is the rest of their number.
    if (event.repeat || followsADroppedKey || now - givenAt < LONGEST_REDRAW_MS) {
      keys.droppedAt = now;
      return;
    }
    if (event.key === "Backspace") return show(keys.typed.slice(0, -1));
    if (event.key === "Enter") return scoreOf(keys.typed) && give(scoreOf(keys.typed));
    const typed = keys.typed + event.key.replace(",", ".");
    if (scores.includes(typed) && !startsAScore(typed)) give(typed);
    else show(typed);
  };

  const listening = new AbortController();
  const options = { capture: true, signal: listening.signal };
  keys.listening?.abort();
  keys.listening = listening;
  window.addEventListener("keydown", onKey, options);
  window.addEventListener("pointerdown", () => show(""), options);
  show(keys.answer === answer ? keys.typed : "");
  keys.answer = answer;
  return () => listening.abort();
}
