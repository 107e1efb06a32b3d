// Runs in the page's own world, to turn the value of a granted script into JSON text. It is sent alone, so it imports
// nothing.

export async function resultOf(value, awaitPromise, charsMax) {
  if (typeof value === "function") value = value();
  if (awaitPromise) value = await value;
  const above = [];
  function plain(key, inner) {
    if (["bigint", "symbol", "function"].includes(typeof inner)) return String(inner);
    if (inner instanceof Error || inner instanceof RegExp || inner instanceof Promise) return String(inner);
    if (typeof inner === "number" && !isFinite(inner)) return String(inner);
    if (typeof inner !== "object" || inner === null) return inner;
    if (inner instanceof Element) return `<${inner.localName}${inner.id ? `#${inner.id}` : ""}>`;
    if (inner instanceof Node) return inner.textContent;
    while (above.length && above.at(-1).shown !== this) above.pop();
    if (above.some(({ own }) => own === inner)) return "[circular]";
    const shown =
      inner instanceof Map ? Object.fromEntries(inner) : Symbol.iterator in inner ? Array.from(inner) : inner;
    above.push({ own: inner, shown });
    return shown;
  }
  let text;
  try {
    text = JSON.stringify(value, plain) ?? "undefined";
  } catch {
    text = JSON.stringify(String(value));
  }
  return [text.slice(0, charsMax), text.length];
}
