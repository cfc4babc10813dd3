// Builds and updates elements. No HTML is ever parsed, so no text can become markup.

/** @typedef {Node | string | number | null | undefined | false} Leaf */
/** @typedef {Leaf | Leaf[]} Child */
/** @typedef {Record<string, string | number | boolean | null | undefined | Function>} Attributes */

const HANDLERS = /** @type {const} */ (['onclick', 'onchange', 'oninput', 'onsubmit']);

/** @param {Child[]} children */
const nodesOf = children => children.flat().flatMap(child =>
  child instanceof Node ? child : child || child === 0 ? new Text(String(child)) : []);

/**
 * The content security policy refuses a style as an attribute, but not as a property.
 * @param {HTMLElement} element @param {string} name @param {string} value
 */
function setAttribute(element, name, value) {
  if (name === 'style') element.style.cssText = value;
  else element.setAttribute(name, value);
}

/** @param {Attributes | Child} value @returns {value is Attributes} */
const isAttributes = value => value?.constructor === Object;

/**
 * Makes an element, as in h('a.button', { href }, 'Jobs') or h('p', 'Text'). An attribute or child
 * that is null or false is left out.
 * @param {string} selector @param {Attributes | Child} [first] @param {Child[]} children
 */
export function h(selector, first, ...children) {
  const [tag, ...classes] = selector.split('.');
  const element = document.createElement(tag);
  element.classList.add(...classes);
  for (const [name, value] of Object.entries(isAttributes(first) ? first : {})) {
    if (typeof value === 'function') Object.assign(element, { [name]: value });
    else if (value !== false && value != null) setAttribute(element, name, String(value));
  }
  element.append(...nodesOf(isAttributes(first) ? children : [first, ...children]));
  return element;
}

/** @param {Node} node */
const kindOf = node => `${node.nodeName} ${node instanceof HTMLElement ? node.dataset.key : ''}`;

/** @param {Node} old @param {Node} fresh */
function patch(old, fresh) {
  if (!(old instanceof HTMLElement && fresh instanceof HTMLElement)) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  for (const name of old.getAttributeNames())
    if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes)
    if (old.getAttribute(name) !== value) setAttribute(old, name, value);
  for (const name of HANDLERS) Object.assign(old, { [name]: fresh[name] });
  show(old, [...fresh.childNodes]);
}

/**
 * Gives an element these children by changing only what differs, so that focus, selection and
 * scrolling outlast a refresh. An old child is reused only for a new child that has the same tag
 * and the same data-key.
 * @param {Element} parent @param {Child[]} children
 */
export function show(parent, ...children) {
  const spare = new Set(parent.childNodes);
  const wanted = nodesOf(children).map(fresh => {
    for (const old of spare) {
      if (kindOf(old) !== kindOf(fresh)) continue;
      spare.delete(old);
      patch(old, fresh);
      return old;
    }
    return fresh;
  });
  for (const old of spare) old.remove();
  wanted.forEach((node, index) => {
    const present = parent.childNodes[index] ?? null;
    if (present !== node) parent.insertBefore(node, present);
  });
}

/** @param {string} name @param {BlobPart[]} parts */
export function download(name, parts) {
  const href = URL.createObjectURL(new Blob(parts, { type: 'application/octet-stream' }));
  h('a', { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
