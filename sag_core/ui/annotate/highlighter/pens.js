// Highlighting with a pen that is taken first. This follows highlighter.js.

const fingerprint = (spans) => JSON.stringify(spans.map((s) => [s.start, s.end, s.polarity, s.item]));

class PenHighlighter extends Highlighter {
  constructor(root, data) {
    super(root, data);
    this.history = [];
    this.pen = 0;
    this.buildPens();
    this.writeLabels();
    this.root.querySelector(".undo").onclick = () => this.undo();
    this.root.querySelector(".clear").onclick = () => this.change([]);
    // The keyboard goes on in each new answer, unless it is in a field.
    if (!document.activeElement?.matches("input, textarea")) this.text.focus({ preventScroll: true });
  }

  buildPens() {
    this.penButtons = this.data.pens.map((pen, index) => {
      const button = document.createElement("button");
      const key = document.createElement("kbd");
      key.textContent = index < 9 ? index + 1 : "";
      const name = document.createElement("bdi");
      name.textContent = pen.name;
      button.append(name, " ", key);
      button.style.setProperty("--pen", pen.colour);
      button.onclick = () => this.takePen(index);
      return button;
    });
    this.root.querySelector(".pens").replaceChildren(...this.penButtons);
  }

  writeLabels() {
    const { labels } = this.data;
    this.root.querySelector(".undo span").textContent = labels.undo;
    this.root.querySelector(".clear span").textContent = labels.clear;
    this.root.querySelector(".hint").textContent = labels.hint;
    this.root.querySelector(".pens").setAttribute("aria-label", labels.pens);
  }

  restore() {
    this.spans = this.data.spans;
  }

  // Highlights the chosen words, or removes the highlight under a single click.
  apply(isClick) {
    const range = this.chosenRange();
    const apart = this.spans.filter((span) => !overlap(span, range));
    if (isClick && apart.length < this.spans.length) return this.change(apart);
    const { polarity, item } = this.data.pens[this.pen];
    this.change(inOrder([...this.without(this.spans, range), { ...range, polarity, item }]));
  }

  shortcut(key, event) {
    if (event.ctrlKey || event.metaKey) {
      if (key === "z") this.undo();
    } else if (key === "u") this.undo();
    else if (key === "x") this.change([]);
    else if (/^[1-9]$/.test(key) && key <= this.data.pens.length) this.takePen(key - 1);
  }

  takePen(index) {
    this.pen = index;
    this.draw();
  }

  change(spans) {
    if (fingerprint(spans) === fingerprint(this.spans)) return;
    this.history.push(this.spans);
    this.spans = spans;
    this.commit();
  }

  undo() {
    if (!this.history.length) return;
    this.spans = this.history.pop();
    this.commit();
  }

  message() {
    return { drawn: this.spans, seen: this.data.stored };
  }

  isReceived() {
    return fingerprint(this.spans) === fingerprint(this.data.spans);
  }

  draw() {
    const penOf = (span) => this.data.pens.find((p) => (span.item ? p.item === span.item : p.polarity === span.polarity));
    const colourOf = (span) => penOf(span)?.colour ?? this.data.otherColour;
    this.paint(this.spans.map((span) => ({ ...span, colour: colourOf(span), tag: span.item?.slice(0, 16) })));
    this.penButtons.forEach((button, index) => button.setAttribute("aria-pressed", index === this.pen));
    this.root.querySelector(".undo").disabled = !this.history.length;
    this.root.querySelector(".clear").disabled = !this.spans.length;
    this.root.querySelector(".status").textContent = this.status();
  }

  status() {
    const { labels } = this.data;
    if (!this.isReceived()) return labels.saving;
    if (!this.data.isSaved) return labels.not_saved;
    return this.isChanged ? labels.saved : "";
  }
}

export default mounting(PenHighlighter);
