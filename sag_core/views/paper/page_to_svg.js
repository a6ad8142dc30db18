// Returns the page, as the browser has laid it out, as an SVG of plain rectangles and text.
() => {
  const svg = document.createElementNS("http://www.w3.org/2000/svg", "svg");
  const add = (name, attributes, text = "") => {
    const element = svg.appendChild(document.createElementNS(svg.namespaceURI, name));
    for (const [key, value] of Object.entries(attributes))
      element.setAttribute(key, typeof value === "number" ? value.toFixed(2) : value);
    element.textContent = text;
  };

  for (const element of document.body.querySelectorAll("*")) {
    const style = getComputedStyle(element);
    for (const { x, y, width, height } of element.getClientRects()) {
      if (element.style.background) add("rect", { x, y: y - 1, width, height: height + 2, fill: style.backgroundColor });
      if (style.borderTopStyle !== "none") add("rect", { x, y, width, height: 0.5, fill: style.borderTopColor });
      if (style.borderBottomStyle !== "none") add("rect", { x, y: y + height - 1, width, height: 0.8 });
    }
  }

  const ruler = document.createElement("canvas").getContext("2d");
  const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  const range = document.createRange();
  while (texts.nextNode()) {
    const node = texts.currentNode;
    const { font, fontFamily, fontSize, fontStyle, fontWeight, direction } = getComputedStyle(node.parentElement);
    const lang = node.parentElement.closest("[lang]")?.lang ?? "";
    ruler.font = font;
    const ascent = ruler.measureText("").fontBoundingBoxAscent;
    const lines = new Map(); // the characters of this text, by the top of their line
    for (const { segment, index } of new Intl.Segmenter().segment(node.data)) {
      range.setStart(node, index);
      range.setEnd(node, index + segment.length);
      const box = [...range.getClientRects()].at(-1);
      if (!box) continue;
      const line = lines.get(box.top) ?? lines.set(box.top, { text: "", left: Infinity, right: 0 }).get(box.top);
      line.text += segment;
      if (segment.trim()) [line.left, line.right] = [Math.min(line.left, box.left), Math.max(line.right, box.right)];
    }
    for (const [top, { text, left, right }] of lines) {
      const place = { x: direction === "rtl" ? right : left, y: top + ascent, direction, lang };
      const type = { "font-family": fontFamily, "font-size": fontSize, "font-style": fontStyle, "font-weight": fontWeight };
      if (text.trim()) add("text", { ...place, ...type }, text.trim());
    }
  }

  const { width, bottom } = document.body.getBoundingClientRect();
  const height = Math.ceil(bottom) + 2;
  for (const [key, value] of Object.entries({ width, height, viewBox: `0 0 ${width} ${height}` })) svg.setAttribute(key, value);
  svg.style.whiteSpace = "pre";
  return new XMLSerializer().serializeToString(svg);
}
