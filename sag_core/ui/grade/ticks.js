// Ticking an answer's ideas, and dragging over the words that state them. This follows highlighter.js.
// A tick is { points, words }, with null for the points of an idea that is not stated.

// The keys that move on to another answer. A tick that follows one is meant for that answer.
const MOVING_ON = ["enter", "s", "u"];
const LONGEST_REDRAW_MS = 1500;
const isStated = (tick) => tick.points !== null;

class TickHighlighter extends Highlighter {
  constructor(root, data) {
    super(root, data);
    this.createdAt = performance.now();
    this.movedOnAt = -Infinity;
    this.characters = Array.from(data.text);
    this.text.classList.toggle("code", data.isCode);
    this.rows = data.ideas.map((idea, index) => this.buildRow(idea, index));
    root.querySelector(".ideas").replaceChildren(...this.rows);
  }

  buildRow(idea, index) {
    const row = this.root.querySelector("template").content.firstElementChild.cloneNode(true);
    row.style.setProperty("--pen", idea.colour);
    row.querySelector("kbd").textContent = idea.key;
    row.onclick = () => this.press(index);
    row.onkeydown = (event) => event.key === " " && (event.preventDefault(), this.press(index));
    return row;
  }

  restore() {
    this.ticks = this.data.ticks;
  }

  // Gives the chosen words to an idea. With none chosen, it goes to the idea's next amount.
  press(index, clicked) {
    const { points: now, words } = this.ticks[index];
    const amounts = this.data.ideas[index].amounts.filter(({ isPart }) => !isPart).map(({ points }) => points);
    const range = this.choice ? this.chosenRange() : this.dragged;
    this.choice = this.dragged = null;
    if (range) return this.giveWords(index, [range], clicked ?? now ?? amounts[0]);
    const following = amounts.find((amount) => now === null || amount < now) ?? null;
    const points = clicked === now ? null : (clicked ?? following);
    this.change(index, { points, words: points === null ? [] : words });
  }

  giveWords(index, ranges, points) {
    for (const range of ranges) this.ticks = this.ticks.map((tick) => ({ ...tick, words: this.without(tick.words, range) }));
    this.change(index, { points, words: inOrder([...this.ticks[index].words, ...ranges]) });
  }

  change(index, tick) {
    this.ticks = this.ticks.with(index, tick);
    this.commit();
  }

  // A click removes the teacher's words, or takes over the grader's. Other words wait for an idea.
  apply(isClick) {
    const range = this.chosenRange();
    const span = isClick && this.spans().findLast((candidate) => overlap(candidate, range));
    const tick = span && this.ticks[span.index];
    this.dragged = null;
    if (tick && isStated(tick) && span.isProposed) {
      this.giveWords(span.index, this.wordsOf(span.index), tick.points);
    } else if (tick && isStated(tick)) {
      this.change(span.index, { ...tick, words: tick.words.filter((words) => !overlap(words, range)) });
    } else if (this.ticks.length === 1 && !isClick) this.press(0);
    else this.dragged = range;
  }

  // Enter confirms the answer, also while the cursor is in its text.
  moveCursor(event) {
    if (event.key !== "Enter") super.moveCursor(event);
  }

  shortcut(key, event) {
    if (event.ctrlKey || event.metaKey || document.querySelector("[data-testid=stPopoverBody]")) return;
    const now = performance.now();
    if (MOVING_ON.includes(key)) this.movedOnAt = now;
    if (key === "escape") return (this.dragged = null), this.endDrag();
    const index = this.data.ideas.findIndex((idea) => idea.key.toLowerCase() === key);
    if (index < 0 || !key) return;
    event.preventDefault();
    event.stopPropagation(); // Streamlit has shortcuts of its own
    const left = Math.max(this.movedOnAt, window.sagScoreKeys?.givenAt ?? -Infinity);
    if (!event.repeat && !(left > this.createdAt && now - left < LONGEST_REDRAW_MS)) this.press(index);
  }

  message() {
    return this.ticks;
  }

  isReceived() {
    const fingerprint = (ticks) => JSON.stringify(ticks.map(({ points, words }) => [points, words.map((w) => [w.start, w.end])]));
    return fingerprint(this.ticks) === fingerprint(this.data.ticks);
  }

  // The teacher's words for an idea, or else the grader's if they bear the tick out.
  wordsOf(index) {
    const { points, words } = this.ticks[index];
    const { status, proposedWords } = this.data.ideas[index];
    if (words.length) return words;
    return status === (points === null ? "contradicted" : "found") ? proposedWords : [];
  }

  // What to paint. The teacher's words come last, and so lie on top.
  spans() {
    const spans = this.data.ideas.flatMap(({ colour, key, isMistake }, index) => {
      const tick = this.ticks[index];
      const polarity = isStated(tick) === isMistake ? "negative" : "positive";
      return this.wordsOf(index).map((range) => ({ ...range, index, colour, polarity, tag: key, isProposed: !tick.words.length }));
    });
    return spans.toSorted((a, b) => b.isProposed - a.isProposed);
  }

  draw() {
    const { labels, sum } = this.data;
    this.paint(this.spans(), this.choice ? this.chosenRange() : this.dragged);
    this.rows.forEach((row, index) => this.drawRow(row, index));
    const isAsking = Boolean(this.choice || this.dragged);
    this.root.classList.toggle("asking", isAsking);
    this.root.querySelector(".hint").textContent = isAsking ? labels.which : labels.hint;
    this.root.querySelector(".sum").textContent = sum;
    this.root.querySelector(".sum").classList.toggle("waiting", !this.isReceived());
  }

  drawRow(row, index) {
    const idea = this.data.ideas[index];
    const tick = this.ticks[index];
    const earned = idea.amounts.find(({ points }) => points === tick.points);
    const said = this.wordsOf(index).map(({ start, end }) => this.characters.slice(start, end).join(""));
    const item = Object.assign(document.createElement("b"), { textContent: idea.item });
    row.setAttribute("aria-checked", isStated(tick));
    row.querySelector(".wording").replaceChildren(...(idea.item ? [item] : []), (earned ?? idea).text);
    const chips = idea.amounts.map((amount) => {
      const chip = Object.assign(document.createElement("span"), { textContent: amount.label, title: amount.text });
      chip.classList.toggle("earned", amount === earned);
      chip.onclick = (event) => (event.stopPropagation(), this.press(index, amount.points));
      return chip;
    });
    row.querySelector(".amounts").replaceChildren(...chips);
    row.querySelector(".said em").textContent = isStated(tick) === (idea.status === "found") ? idea.remark : "";
    row.querySelector(".said q").textContent = said.join(" … ");
    row.querySelector(".class span").textContent = idea.inClass;
    row.querySelector(".class b").textContent = idea.changeInClass;
  }
}

export default mounting(TickHighlighter);
