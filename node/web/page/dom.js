// Views are trees of h(), and draw() changes the page to match, so that focus, selection and
// scrolling outlast an update. A string only ever becomes a text node or an attribute's value.

const svgTags = new Set(["svg", "path", "rect", "title"]);

// These could hide text or reorder it. They are shown as escapes.
const unseen = /[[\p{Cc}\p{Bidi_Control}]--[\n\t]]/gv;

export const plain = (text) => String(text).replace(unseen, (c) => `\\u${c.charCodeAt(0).toString(16).padStart(4, "0")}`);

export const $ = (id) => document.getElementById(id);

// h describes an element: "tag.class", its attributes, and its children. An attribute that starts with
// "--" is a property of its style, and "key" tells it from its siblings.
export function h(name, attributes, ...children) {
  const [tag, ...classes] = name.split(".");
  if (classes.length > 0) attributes = { ...attributes, class: [...classes, attributes?.class || ""].join(" ").trim() };
  return { tag, attributes: attributes ?? {}, children };
}

const drawn = new WeakMap();

export function draw(parent, ...views) {
  const wanted = views.flat(Infinity).filter((view) => view || view === 0).map((view, place) => {
    const key = view.tag ? `${view.tag} ${view.attributes.key ?? place}` : `${place}`;
    return { key, view };
  });
  const keys = new Set(wanted.map(({ key }) => key));
  const kept = new Map();
  for (const node of [...parent.childNodes]) {
    const key = drawn.get(node)?.key;
    if (keys.has(key) && !kept.has(key)) kept.set(key, node);
    else node.remove();
  }
  let next = parent.firstChild;
  for (const { key, view } of wanted) {
    const node = kept.get(key) ?? create(view);
    kept.delete(key);
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
    update(node, drawn.get(node)?.view, view);
    drawn.set(node, { key, view });
  }
}

function create({ tag }) {
  if (!tag) return new Text();
  return svgTags.has(tag) ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
}

function update(node, before, view) {
  if (!view.tag) {
    if (view !== before) node.data = plain(view);
    return;
  }
  for (const name in { ...before?.attributes, ...view.attributes }) {
    const value = view.attributes[name];
    if (name === "key" || value === before?.attributes[name]) continue;
    if (name.startsWith("--")) node.style.setProperty(name, value ?? "");
    else if (name === "value") node.value = value;
    else if (value === undefined || value === false) node.removeAttribute(name);
    else node.setAttribute(name, plain(value));
  }
  draw(node, view.children);
}
