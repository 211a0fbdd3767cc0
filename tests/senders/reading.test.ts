import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { crc32 } from "node:zlib";
import * as fc from "fast-check";
import * as v from "valibot";
import { MAX_ID_LENGTH, MAX_JSON_DEPTH, MAX_LABEL_LENGTH } from "../../src/core/limits.ts";
import { textAt } from "../../src/senders/json.ts";
import { select, selectorSchema } from "../../src/senders/selector.ts";
import { FORM, identityOf, request, senderFor, single } from "./support.ts";

const keyed = (...key) => senderFor({ provider: "none" }, { key });
const byId = keyed("body.id");
const github = senderFor({ provider: "github" });
const refusalOf = (sender, incoming) => single(sender, incoming).refusal;
const pick = (text, ...args) => select(v.parse(selectorSchema, text), single(byId, request(...args)).view);

Deno.test("a number keeps its digits and its spelling", () => {
  const numbers = [
    "9007199254740992",
    "9007199254740993",
    "1",
    "1.0",
    "1.00000000000000000001",
    "1e3",
    "-0",
    "1e999",
  ];
  for (const number of numbers) assert.equal(identityOf(byId, request(`{"id": ${number}}`)).senderId, number);
});

Deno.test("of repeated or escaped keys the last counts, and look-alikes inside strings do not", () => {
  assert.equal(pick("body.a", '{ "a":1.0, "a":2 }\n'), "2");
  assert.equal(pick("body.a", '{"a":1,"\\u0061":2.50,"b":{"a":3.0},"c":"\\\\\\",\\"a\\":4.0"}'), "2.50");
});

Deno.test("a selector gives only scalars that the sender wrote", () => {
  const body = '{"list":[true,null],"text":"abc","object":{},"__proto__":{"a":"own"}}';
  assert.equal(pick("body.list.0", body), "true");
  assert.equal(pick("body.__proto__.a", body), "own");
  assert.equal(pick("header.X-Foo", body, { "x-foo": "bar" }), "bar");
  for (
    const path of [
      "list",
      "list.1",
      "list.length",
      "text.0",
      "object",
      "constructor.name",
      "object.toString.name",
    ]
  ) {
    assert.equal(pick(`body.${path}`, body), undefined, path);
  }
});

Deno.test("a malformed selector is refused with an example", () => {
  for (const text of ["id", "body.", "body..a", "header", "header.a b", "body.a??", "headers.a", ""]) {
    assert.match(v.safeParse(selectorSchema, text).issues[0].message, /such as body\.data\.id/, text);
  }
});

Deno.test("any number at any path is selected as it was spelt, among any neighbours", async () => {
  const number = fc.stringMatching(/^-?(0|[1-9]\d{0,22})(\.\d{1,4})?([eE][+-]?\d)?$/);
  const level = fc.tuple(fc.boolean(), fc.json({ maxDepth: 2 }), fc.constantFrom("", " ", "\r\n\t"));
  await fc.assert(
    fc.property(number, fc.array(level, { minLength: 1, maxLength: 4 }), (spelt, levels) => {
      const json = levels.reduceRight(
        (inner, [isArray, other, gap]) =>
          isArray
            ? `[${gap}${other}${gap},${gap}${inner}${gap},${other}]`
            : `{"k":${other},${gap}"k"${gap}:${gap}${inner}${gap},"z":${other}${gap}}`,
        spelt,
      );
      assert.equal(pick(["body", ...levels.map(([isArray]) => isArray ? 1 : "k")].join("."), json), spelt);
    }),
    { seed: 1, numRuns: 300 },
  );
});

Deno.test("the scanner ends on text that is not JSON, and gives only text that was there", async () => {
  const text = fc.string({ unit: fc.constantFrom(...'{}[]",:\\ a1'), maxLength: 30 });
  await fc.assert(
    fc.property(
      text,
      fc.array(fc.constantFrom("a", "0", "1")),
      (json, path) => json.includes(textAt(json, path) ?? ""),
    ),
    { seed: 1, numRuns: 1000 },
  );
});

Deno.test("different parts never make the same key, even as UTF-8", () => {
  const sender = keyed("body.a?", "body.b?", "body.id");
  const bodies = [
    { a: "x", id: "y" },
    { b: "x", id: "y" },
    { a: "null", b: "x", id: "y" },
    ...["xy", 'x","y', "x\ny", "\ud800", "\ud801", "\ufffd", "\\ud800", "a\0b", "a\\u0000b"].map((id) => ({
      id,
    })),
  ];
  const identities = bodies.map((body) => identityOf(sender, request(body)));
  assert.equal(new Set(identities.map(({ key }) => Buffer.from(key).toString("hex"))).size, bodies.length);
  for (const { senderId } of identities) assert.doesNotMatch(senderId, /[\p{Cc}\p{Cs}]/u);
});

Deno.test("a missing id is refused by name, also when every part is optional", () => {
  for (const body of [{}, { id: "" }, { id: null }, { id: {} }, [], "1"]) {
    assert.match(refusalOf(byId, request(body)).message, /^body\.id is missing/);
  }
  assert.equal(refusalOf(keyed("body.a?"), request({})).outcome, "no_event_id");
});

Deno.test("two different id headers are refused, and two equal ones are one", () => {
  const refusal = refusalOf(github, request({}, { "x-github-delivery": "a, b" }));
  assert.equal(refusal.outcome, "no_event_id");
  assert.match(refusal.message, /more than one value/);
  assert.equal(identityOf(github, request({}, { "x-github-delivery": "a, a" })).senderId, "a");
});

Deno.test("an id may be as long as the limit, and no longer", () => {
  assert.equal(identityOf(byId, request({ id: "x".repeat(MAX_ID_LENGTH) })).senderId.length, MAX_ID_LENGTH);
  const refusal = refusalOf(byId, request({ id: "x".repeat(MAX_ID_LENGTH + 1) }));
  assert.equal(refusal.outcome, "no_event_id");
  assert.match(refusal.message, new RegExp(`${MAX_ID_LENGTH} characters`));
});

Deno.test("a type or tenant is cut at the limit, and stays printable", () => {
  const read = (text) =>
    identityOf(senderFor({ provider: "stripe" }), request({ id: "e", type: text, account: text }));
  const longest = "x".repeat(MAX_LABEL_LENGTH);
  for (const text of [longest, `${longest}y`]) {
    assert.deepEqual([read(text).type, read(text).tenant], [longest, longest]);
  }
  assert.ok(read(`${longest.slice(1)}😀`).type.isWellFormed());
  assert.equal(read("a\0").type, "a\\u0000");
});

Deno.test("JSON may nest to the limit and no deeper, and brackets that do not nest are free", () => {
  const nested = (depth) => request(`{"id":1,"a":${"[".repeat(depth - 1)}${"]".repeat(depth - 1)},"b":{}}`);
  assert.equal(refusalOf(byId, nested(MAX_JSON_DEPTH)), undefined);
  const refusal = refusalOf(byId, nested(MAX_JSON_DEPTH + 1));
  assert.equal(refusal.outcome, "malformed_body");
  assert.match(refusal.message, new RegExp(`${MAX_JSON_DEPTH} deep`));
  assert.equal(
    refusalOf(byId, request({ id: 1, text: '"['.repeat(999), wide: Array(999).fill({}) })),
    undefined,
  );
});

Deno.test("only a key that is unsigned or user-chosen comes with a fingerprint", () => {
  const incoming = request({ id: "e" }, { "x-github-delivery": "d" });
  assert.equal(identityOf(github, incoming).fingerprint, crc32(incoming.body) | 0);
  assert.equal(identityOf(byId, incoming).fingerprint, crc32(incoming.body) | 0);
  assert.equal(identityOf(senderFor({ provider: "stripe" }), incoming).fingerprint, undefined);
});

Deno.test("a BOM is ignored in parsing and kept in the bytes", () => {
  const { identity, view } = single(byId, request('\ufeff{"id":1.50}'));
  assert.equal(identity.senderId, "1.50");
  assert.equal(view.body[0], 0xef);
});

Deno.test("a body that is not JSON or not UTF-8 is refused, with the identity that its headers give", () => {
  for (const body of ["{", "", Uint8Array.of(0x22, 0xff, 0x22)]) {
    const { refusal, identity } = single(github, request(body, { "x-github-delivery": "d" }));
    assert.deepEqual([refusal.outcome, identity.senderId], ["malformed_body", "d"]);
    assert.equal(single(keyed("body.a?", "header.x-id"), request(body, { "x-id": "1" })).identity, undefined);
  }
});

Deno.test("JSON and forms are taken in any spelling, and other types and encodings are refused by name", () => {
  const check = (headers) => byId.checkContent(new Headers(headers));
  for (
    const type of [
      "Application/JSON; charset=utf-8",
      "application/vnd.api+json",
      `${FORM["content-type"]};a=b`,
    ]
  ) {
    assert.equal(check({ "content-type": type }), undefined, type);
  }
  assert.match(check({ "content-type": "application/jsonl" }).message, /application\/jsonl/);
  assert.match(check({}).message, /missing/);
  assert.match(refusalOf(byId, request({ id: 1 }, { "content-encoding": "gzip" })).message, /gzip/);
});

Deno.test("a form's fields can be selected, repeated ones too", () => {
  assert.deepEqual(
    ["body.id", "body.a", "body.a.1", "body.constructor"].map((text) => pick(text, "id=a+b&a=1&a=2", FORM)),
    ["a b", '["1","2"]', "2", undefined],
  );
});

Deno.test("a raw flow takes any bytes, and can know them by their hash", () => {
  const sender = senderFor({ provider: "none", body: "raw", type: "header.x-kind" }, { key: ["body"] });
  const read = (byte) =>
    identityOf(sender, request(Uint8Array.of(byte), { "content-type": "a/b", "x-kind": "k" }));
  assert.equal(read(0xff).type, "k");
  assert.equal(read(0xff).key, read(0xff).key);
  assert.notEqual(read(0xff).key, read(0xfe).key);
});

Deno.test("a test event carries its id and type where the flow looks for them", () => {
  const sender = senderFor({ provider: "token", type: "body.meta.kind" }, {
    key: ["header.x-shop", "body.order.id"],
    batch: { path: "body.data.events" },
  });
  const { body, headers } = sender.sign({ url: "http://127.0.0.1/in", id: "o-1", type: "made" });
  const { senderId, type } = sender.read(request(body, headers)).children[0].identity;
  assert.deepEqual([senderId, type], ["o-1", "made"]);
});
