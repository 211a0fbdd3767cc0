import * as v from "valibot";
import { DEFAULT_TYPE } from "./message.ts";

const TYPE = "{type}";
const MAX_TEMPLATE_LENGTH = 120;
// With the template, this keeps within an AMQP routing key's 255 bytes, and far below a NATS protocol line.
const MAX_TYPE_LENGTH = 128;
const MAX_TYPE_TOKENS = 12;

const LITERAL = /^[^\s.*>{}#\p{Cc}\P{ASCII}]+$/u;
const CLEAN_TYPE = /^[\w-]+(?:\.[\w-]+){0,11}$/;

/** Tokens joined by dots, of which one may be `{type}`. */
export const templateSchema = v.pipe(
  v.string(),
  v.maxLength(MAX_TEMPLATE_LENGTH, `expected at most ${MAX_TEMPLATE_LENGTH} characters`),
  v.check(
    (template: string): boolean =>
      template.split(".").every((token) => token === TYPE || LITERAL.test(token)) &&
      template.indexOf(TYPE) === template.lastIndexOf(TYPE),
    'expected words joined by dots, with no space or wildcard. One word may be {type}, as in "webhooks.{type}"',
  ),
);

/** A sender's event type as subject tokens: dots still separate, and anything unusual becomes `_`. */
function typeTokens(type: string): string {
  if (type.length <= MAX_TYPE_LENGTH && CLEAN_TYPE.test(type)) return type;
  const tokens = type.slice(0, MAX_TYPE_LENGTH).replace(/[^\w.-]/g, "_").split(".").filter(Boolean);
  return tokens.slice(0, MAX_TYPE_TOKENS).join(".") || DEFAULT_TYPE;
}

export function subjectRenderer(template: string): (type: string) => string {
  const [before = "", after] = template.split(TYPE);
  return after === undefined ? () => template : (type) => before + typeTokens(type) + after;
}

/** The narrowest NATS pattern that matches every subject of a template. */
export function subjectPattern(template: string): string {
  return template.includes(TYPE) ? `${template.split(TYPE)[0]}>` : template;
}

/** Whether `wide` matches every subject that `narrow` matches. */
export function covers(wide: string, narrow: string): boolean {
  const wides = wide.split(".");
  const narrows = narrow.split(".");
  for (const [index, token] of wides.entries()) {
    const other = narrows[index];
    if (other === undefined) return false;
    if (token === ">") return true;
    if (other === ">" || (token !== "*" && token !== other)) return false;
  }
  return wides.length === narrows.length;
}
