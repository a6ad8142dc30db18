// Offsets are code points, as in Python: the text is only ever indexed through Array.from.

const overlap = (a, b) => a.start < b.end && b.start < a.end;
const inOrder = (spans) => spans.toSorted((a, b) => a.start - b.start);

// A text over whose words one can drag. What that means is up to a subclass, which has:
//   restore()        takes up the server's data, while nothing has been changed here
//   apply(isClick)   acts on the chosen words
//   shortcut(key, event), draw(), message() and isReceived()
class Highlighter {
  constructor(root, data) {
    this.root = root;
    this.data = data;
    this.choice = null; // { anchor, focus }: the words under the drag, or the keyboard's cursor
    this.isDragging = false;
    this.text = root.querySelector(".text");
    this.buildText();
    this.listen();
  }

  buildText() {
    const characters = Array.from(this.data.text);
    const piece = (start, end) => {
      const element = document.createElement("span");
      element.textContent = characters.slice(start, end).join("").replace(/\r\n?/g, "\n");
      return { element, start, end };
    };
    this.words = this.data.words.map(([start, end]) => piece(start, end));
    this.words.forEach(({ element }, index) => (element.dataset.word = index));
    this.pieces = this.words.flatMap((word, index) => [piece(index ? this.words[index - 1].end : 0, word.start), word]);
    this.text.lang = this.data.language;
    this.text.setAttribute("aria-label", this.data.labels.answer);
    this.text.dir = this.data.direction;
    this.text.replaceChildren(...this.pieces.map(({ element }) => element));
  }

  listen() {
    this.text.onpointerdown = (event) => {
      if (event.button !== 0 || !this.words.length) return;
      const index = this.wordNearest(event);
      this.text.setPointerCapture(event.pointerId);
      this.isDragging = true;
      this.pressedAt = event;
      this.choose(index, index);
    };
    // A double click on the button that brought this answer up must not mark a word.
    this.text.onmousedown = (event) => {
      if (event.detail > 1 && !this.wasPressed) this.endDrag();
      this.wasPressed = true;
    };
    this.text.onpointermove = (event) => this.isDragging && this.choose(this.choice.anchor, this.wordNearest(event));
    this.text.onpointerup = (event) => {
      if (!this.isDragging) return;
      const { clientX, clientY, target } = this.pressedAt;
      const isClick = Math.hypot(event.clientX - clientX, event.clientY - clientY) < 4;
      // A click beside the text only gives it the focus.
      if (!isClick || target !== this.text) this.apply(isClick);
      this.endDrag();
    };
    const keepFromScrolling = (event) => this.isTouchMarking(event) && event.preventDefault();
    this.text.addEventListener("touchmove", keepFromScrolling, { passive: false });
    this.text.onpointercancel = () => this.endDrag();
    this.text.onkeydown = (event) => this.moveCursor(event);
  }

  // Whether a finger's drag marks words, where the browser would take one to the next line for
  // scrolling. A text that fills the screen has to scroll, so there the finger must rest first.
  isTouchMarking(event) {
    if (!this.isDragging || this.pressedAt.target === this.text) return false;
    return this.text.offsetHeight < 0.6 * innerHeight || event.timeStamp - this.pressedAt.timeStamp > 300;
  }

  endDrag() {
    this.isDragging = false;
    this.choice = null;
    this.draw();
  }

  wordNearest({ clientX: x, clientY: y }) {
    const away = (low, high, at) => Math.max(low - at, at - high, 0);
    // The line counts for more than the place in it.
    const distance = (box) => 1000 * away(box.top, box.bottom, y) + away(box.left, box.right, x);
    const distances = this.words.map(({ element }) => Math.min(...Array.from(element.getClientRects(), distance)));
    return distances.indexOf(Math.min(...distances));
  }

  choose(anchor, focus) {
    this.choice = { anchor, focus };
    this.draw();
  }

  chosenRange() {
    const { anchor, focus } = this.choice;
    return { start: this.words[Math.min(anchor, focus)].start, end: this.words[Math.max(anchor, focus)].end };
  }

  moveCursor(event) {
    const right = this.data.direction === "rtl" ? -1 : 1;
    const step = { ArrowLeft: -right, ArrowRight: right }[event.key];
    if (step && this.words.length) {
      const focus = Math.max(0, Math.min(this.words.length - 1, this.choice ? this.choice.focus + step : 0));
      this.choose(event.shiftKey && this.choice ? this.choice.anchor : focus, focus);
    } else if (event.key === "Enter" && this.choice) {
      this.apply(this.choice.anchor === this.choice.focus);
      this.choose(this.choice.focus, this.choice.focus);
    } else return;
    event.preventDefault();
  }

  // The spans that lie apart from the range, and the whole words that the others have outside it.
  without(spans, { start, end }) {
    const before = this.words.findLast((word) => word.end <= start);
    const after = this.words.find((word) => word.start >= end);
    const remainders = (span) => [{ ...span, end: before?.end ?? 0 }, { ...span, start: after?.start ?? Infinity }];
    return spans
      .flatMap((span) => (overlap(span, { start, end }) ? remainders(span) : [span]))
      .filter((span) => span.start < span.end);
  }

  onKey(event) {
    if (event.composedPath()[0].matches?.("input:not([type=radio], [type=checkbox]), textarea") || event.altKey) return;
    // An Arabic or Thai keyboard has no Latin letters, so there the key's place counts.
    const key = /^[ -~]/.test(event.key) ? event.key : event.code.replace(/^(Key|Digit)/, "");
    this.shortcut(key.toLowerCase(), event);
  }

  commit() {
    this.isChanged = true;
    this.sendUntilReceived(3000);
    this.draw();
  }

  // Streamlit drops what is sent while the server is away.
  sendUntilReceived(wait) {
    this.send("marks", this.message());
    clearTimeout(this.retry);
    this.retry = setTimeout(() => {
      if (this.root.isConnected && !this.isReceived()) this.sendUntilReceived(Math.min(1.5 * wait, 30000));
    }, wait);
  }

  // Each span has a colour, and may have a tag above its first word and be negative or proposed.
  paint(spans, chosen = this.choice && this.chosenRange()) {
    for (const piece of this.pieces) {
      const { element } = piece;
      const span = spans.findLast((candidate) => overlap(candidate, piece));
      element.classList.toggle("marked", Boolean(span));
      element.classList.toggle("negative", span?.polarity === "negative");
      element.classList.toggle("proposed", Boolean(span?.isProposed));
      element.classList.toggle("chosen", Boolean(chosen) && overlap(chosen, piece));
      element.style.setProperty("--pen", span?.colour ?? "");
      if (span?.tag && piece.start <= span.start) element.dataset.tag = span.tag;
      else delete element.dataset.tag;
    }
  }
}

// Streamlit calls this again after every change, with what the server has received by then.
const mounting = (Subclass) => ({ parentElement, data, setStateValue }) => {
  const root = parentElement.querySelector(".highlighter");
  if (root.highlighter?.data.id !== data.id) root.highlighter = new Subclass(root, data);
  const highlighter = Object.assign(root.highlighter, { data, send: setStateValue });
  if (!highlighter.isChanged) highlighter.restore();
  highlighter.draw();
  window.removeEventListener("keydown", root.onKey, true);
  const onKey = (root.onKey = (event) => root.isConnected && highlighter.onKey(event));
  window.addEventListener("keydown", onKey, true);
  return () => window.removeEventListener("keydown", onKey, true);
};
