// Changes the page in place, so that focus, typed text, scrolling and open details stay as they are.

/** Attributes that hold the user's state, which a refresh must keep. */
const OWN_ATTRIBUTES = ["open", "aria-busy"];
/** What the script has filled, and a list that would scroll away under the keyboard's focus. */
const UNTOUCHED = "[data-keep], [data-hold]:has(:focus-visible)";

/**
 * Makes `old` look like `fresh`, moving new nodes out of `fresh`.
 * @param {Node} old
 * @param {Node} fresh
 */
export function morph(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (!(old instanceof Element && fresh instanceof Element)) {
    old.nodeValue = fresh.nodeValue;
  } else if (!old.matches(UNTOUCHED)) {
    copyAttributes(old, fresh);
    morphChildren(old, fresh);
  }
}

/**
 * @param {Element} old
 * @param {Element} fresh
 */
function copyAttributes(old, fresh) {
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    const isOwn = OWN_ATTRIBUTES.includes(name) || (name === "hidden" && old.hasAttribute("data-when"));
    if (isOwn || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
}

/**
 * @param {Element} old
 * @param {Element} fresh
 */
function morphChildren(old, fresh) {
  const unpaired = Map.groupBy(old.childNodes, identity);
  const children = [...fresh.childNodes].map((child) => {
    const twin = unpaired.get(identity(child))?.shift();
    if (twin) morph(twin, child);
    return twin ?? child;
  });
  for (const leftover of [...unpaired.values()].flat()) leftover.remove();
  // Moving an element would take the focus from it, so text makes way instead.
  let place = old.firstChild;
  for (const child of children) {
    while (child instanceof Element && child.isConnected && place instanceof Text) place = place.nextSibling;
    if (child === place) place = place.nextSibling;
    else old.insertBefore(child, place);
  }
}

/**
 * Nodes without an id are paired in their order.
 * @param {Node} node
 * @returns {string}
 */
function identity(node) {
  return `${node.nodeName}#${node instanceof Element ? node.getAttribute("id") : ""}`;
}
