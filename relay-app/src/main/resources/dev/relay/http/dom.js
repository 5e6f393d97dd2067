// Builds and updates the page's elements, and formats their figures. Whatever comes from the server is added as text nodes.

export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children.filter(child => child != null && child !== ''));
  return made;
}

/** Makes `shown` equal to `wanted` with the least change, so that it stays live while someone selects its text. */
export function patch(shown, wanted) {
  if (shown.nodeName !== wanted.nodeName) {
    shown.replaceWith(wanted);
  } else if (shown instanceof Text) {
    patchText(shown, wanted.data);
  } else if (!shown.isEqualNode(wanted)) {
    // Whether a list is unfolded is the reader's choice.
    shown.getAttributeNames().filter(name => name !== 'open' && !wanted.hasAttribute(name)).forEach(name => shown.removeAttribute(name));
    wanted.getAttributeNames().forEach(name => shown.setAttribute(name, wanted.getAttribute(name)));
    const [old, fresh] = [[...shown.childNodes], [...wanted.childNodes]];
    fresh.forEach((child, index) => old[index] ? patch(old[index], child) : shown.append(child));
    old.slice(fresh.length).forEach(child => child.remove());
  }
}

/** Replaces only the characters that differ, such as an age within a sentence. */
function patchText(node, text) {
  const old = node.data;
  const shorter = Math.min(old.length, text.length);
  let head = 0;
  let tail = 0;
  while (head < shorter && old[head] === text[head]) head++;
  while (head + tail < shorter && old.at(-1 - tail) === text.at(-1 - tail)) tail++;
  if (old !== text) {
    node.replaceData(head, old.length - head - tail, text.slice(head, text.length - tail));
  }
}

export const count = n => n == null ? '–' : n.toLocaleString('en', {maximumFractionDigits: n < 10 ? 1 : 0});
export const counted = (n, noun) => `${count(n)} ${noun}${n === 1 ? '' : 's'}`;
export const age = s => s < 120 ? `${Math.round(s)} s` : s < 7200 ? `${Math.floor(s / 60)} min` : `${Math.floor(s / 3600)} h`;

export function size(bytes) {
  const unit = Math.min(4, Math.floor(Math.log2(Math.max(1, bytes)) / 10));
  return `${count(bytes / 1024 ** unit)} ${['B', 'kB', 'MB', 'GB', 'TB'][unit]}`;
}
