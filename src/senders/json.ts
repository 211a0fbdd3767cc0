// Finds where values lie in JSON text, which JSON.parse does not tell. On text that is not JSON, every
// function here still ends, with an answer that means nothing.

const QUOTE = 0x22;
const COMMA = 0x2c;
const BACKSLASH = 0x5c;
const SPACE = 0x20;
const OPEN_ARRAY = 0x5b;
const CLOSE_ARRAY = 0x5d;
const OPEN_OBJECT = 0x7b;
const CLOSE_OBJECT = 0x7d;

/** Whether arrays and objects lie more than `limit` deep. */
export function nestsDeeperThan(json: string, limit: number): boolean {
  // Most bodies have too few brackets to be too deep, and indexOf counts them at native speed.
  if (countUpTo(json, "{", limit) + countUpTo(json, "[", limit) <= limit) return false;
  let depth = 0;
  for (let at = 0; at < json.length; at++) {
    const code = json.charCodeAt(at);
    if (code === QUOTE) at = endOfString(json, at) - 1;
    else if (isCloser(code)) depth--;
    else if (isOpener(code) && ++depth > limit) return true;
  }
  return false;
}

/** The value at `path`, as it is spelt. Of repeated keys the last counts, as in JSON.parse. */
export function textAt(json: string, path: readonly string[]): string | undefined {
  let text: string | undefined = json.trim();
  for (const step of path) {
    text = text[0] === "[" ? elementsOf(text)[Number(step)] : memberOf(text, step);
    if (text === undefined) return undefined;
  }
  return text;
}

/** The text of each element of an array, without the space around it. */
export function elementsOf(array: string): string[] {
  const elements: string[] = [];
  let at = skipSpace(array, 1);
  while (at < array.length && !isCloser(array.charCodeAt(at))) {
    const end = endOfValue(array, at);
    elements.push(array.slice(at, end));
    at = skipSeparator(array, end);
  }
  return elements;
}

function memberOf(object: string, name: string): string | undefined {
  if (object[0] !== "{") return undefined;
  let found: string | undefined;
  let at = skipSpace(object, 1);
  while (object.charCodeAt(at) === QUOTE) {
    const keyEnd = endOfString(object, at);
    const start = skipSeparator(object, keyEnd);
    const end = endOfValue(object, start);
    if (unescaped(object.slice(at + 1, keyEnd - 1)) === name) found = object.slice(start, end);
    at = skipSeparator(object, end);
  }
  return found;
}

function unescaped(key: string): string | undefined {
  if (!key.includes("\\")) return key;
  try {
    return JSON.parse(`"${key}"`);
  } catch {
    return undefined;
  }
}

function endOfValue(json: string, start: number): number {
  let depth = 0;
  for (let at = start; at < json.length; at++) {
    const code = json.charCodeAt(at);
    if (code === QUOTE) at = endOfString(json, at) - 1;
    else if (isOpener(code)) depth++;
    else if (depth === 0 && (code <= SPACE || code === COMMA || isCloser(code))) return at;
    else if (isCloser(code)) depth--;
  }
  return json.length;
}

function endOfString(json: string, start: number): number {
  for (let at = json.indexOf('"', start + 1); at !== -1; at = json.indexOf('"', at + 1)) {
    let backslashes = 0;
    while (json.charCodeAt(at - backslashes - 1) === BACKSLASH) backslashes++;
    if (backslashes % 2 === 0) return at + 1;
  }
  return json.length;
}

/** Passes one comma or colon, and the space on both sides of it. */
function skipSeparator(json: string, at: number): number {
  return skipSpace(json, skipSpace(json, at) + 1);
}

function skipSpace(json: string, at: number): number {
  while (json.charCodeAt(at) <= SPACE) at++;
  return at;
}

function countUpTo(text: string, char: string, limit: number): number {
  let count = 0;
  for (let at = text.indexOf(char); at !== -1 && count <= limit; at = text.indexOf(char, at + 1)) count++;
  return count;
}

function isOpener(code: number): boolean {
  return code === OPEN_ARRAY || code === OPEN_OBJECT;
}

function isCloser(code: number): boolean {
  return code === CLOSE_ARRAY || code === CLOSE_OBJECT;
}
