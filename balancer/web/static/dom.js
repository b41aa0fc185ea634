// Building the page. Strings only ever become text nodes, so no name can be taken for markup.

export const $ = (selector) => document.querySelector(selector);

// visible spells out control characters, which could reorder or hide the text around them.
export const visible = (text) => text.replace(/[\p{Cc}\p{Cf}]/gu, (c) => `\\u${c.codePointAt(0).toString(16).padStart(4, "0")}`);

// el makes an element from a name with classes, such as "td.figure". Children that are false or empty are left out.
export function el(name, ...children) {
  const [tag, ...classes] = name.split(".");
  const element = document.createElement(tag);
  element.className = classes.join(" ");
  return fill(element, ...children);
}

export function fill(element, ...children) {
  const kept = children.flat().filter((child) => child || child === 0);
  element.replaceChildren(...kept.map((child) => (child instanceof Node ? child : visible(String(child)))));
  return element;
}

export function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return fill(element, ...children);
}

export function table(headings, rows, caption) {
  return el("table", caption && el("caption", caption),
    el("thead", el("tr", headings.map((heading) => el("th", heading)))),
    el("tbody", rows.map((cells) => el("tr", cells.map((cell) => (cell instanceof Node ? cell : el("td", cell)))))));
}
