// All that the page shows is made here, from text nodes, so nothing can become markup.

/** An element with these classes. Its children are elements, or strings that stay text. */
export function element(tag, classes, ...children) {
  const made = document.createElement(tag);
  if (classes) made.className = classes;
  made.append(...children);
  return made;
}

/** Like `replaceChildren`, for more children than a call can have arguments. */
export function fill(parent, children) {
  const fragment = document.createDocumentFragment();
  for (const child of children) fragment.append(child);
  parent.replaceChildren(fragment);
}

/** Takes the class `name` from all inside `parent`, and gives it to `chosen`. */
export function mark(parent, name, chosen) {
  for (const old of parent.querySelectorAll(`.${name}`)) old.classList.remove(name);
  for (const one of chosen) one?.classList.add(name);
}

/** Scrolls `pane`, and nothing around it, to the first of `rows`, unless one of them is in sight. */
export function reveal(pane, rows) {
  const view = pane.getBoundingClientRect();
  const isInSight = ({ top, bottom }) => top >= view.top - 1 && bottom <= view.top + pane.clientHeight + 1;
  if (rows.length === 0 || rows.some((row) => isInSight(row.getBoundingClientRect()))) return;
  pane.scrollTop += rows[0].getBoundingClientRect().top - view.top - pane.clientHeight / 4;
}

export function duration(microseconds) {
  if (microseconds >= 1e6) return `${(microseconds / 1e6).toFixed(1)} s`;
  if (microseconds >= 1e3) return `${(microseconds / 1e3).toFixed(microseconds < 1e5 ? 1 : 0)} ms`;
  return `${microseconds.toFixed(microseconds < 10 ? 1 : 0)} µs`;
}
