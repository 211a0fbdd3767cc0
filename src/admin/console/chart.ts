import { html } from "hono/html";
import type { Counts } from "../../ledger/traffic.ts";
import { type Html, number, utc } from "./parts.ts";

const HEIGHT = 100;
const STEP = 10;
const GAP = 2.4;
/** One failure among thousands of requests must still be seen. */
const SHORTEST = 2;
const DAY_MS = 86_400_000;
const COMPACT = new Intl.NumberFormat("en", { notation: "compact" });

/** From the bottom of a bar up, each with its class. */
const LAYERS = [["accepted", "accepted"], ["refused", "warn"], ["failed", "bad"]] as const;

export function requestsIn({ accepted, refused, failed }: Counts): number {
  return accepted + refused + failed;
}

/** Stacked bars of requests, above a strip that marks failed tries. Labels are HTML, so that they do not stretch. */
export function chart(name: string, buckets: readonly Counts[], since: number, bucketMs: number): Html {
  const top = ceiling(Math.max(...buckets.map(requestsIn)));
  const lengthMs = buckets.length * bucketMs;
  const times = [0, 1, 2, 3].map((quarter) =>
    utc(since + quarter * lengthMs / 4).slice(lengthMs > DAY_MS ? 5 : 11, 16)
  );
  const rules = [0, HEIGHT / 2, HEIGHT].map((y) =>
    html`<line x1="0" x2="${buckets.length * STEP}" y1="${y}" y2="${y}" />`
  );
  return html`
    <figure class="chart">
      <div class="scale"><span>${COMPACT.format(top)}</span><span>${COMPACT.format(
        top / 2,
      )}</span><span>0</span></div>
      <svg viewBox="0 0 ${buckets.length * STEP} ${HEIGHT + 8}" preserveAspectRatio="none" role="img"
        aria-label="Requests to ${name} over time">
        ${rules}${buckets.map((counts, index) => bar(counts, index, top, since + index * bucketMs))}
      </svg>
      <div class="times">${[...times, "now"].map((time) => html`<span>${time}</span>`)}</div>
    </figure>
  `;
}

function bar(counts: Counts, index: number, top: number, at: number): Html {
  const rect = (kind: string, y: number, height: number): Html =>
    html`<rect class="${kind}" x="${index * STEP + GAP / 2}" y="${y.toFixed(1)}" width="${
      STEP - GAP
    }" height="${height.toFixed(1)}" />`;
  let y = HEIGHT;
  const layers = LAYERS.filter(([key]) => counts[key] > 0).map(([key, kind]) => {
    const height = Math.max(SHORTEST, HEIGHT * counts[key] / top);
    return rect(kind, y -= height, height);
  });
  const parts = LAYERS.map(([key]) => `${number(counts[key])} ${key}`).join(", ");
  const title = `${utc(at).slice(0, 16)}\n${parts}\n${number(counts.failedTries)} failed tries`;
  const strip = counts.failedTries > 0 && rect("tries", HEIGHT + 4, 4);
  return html`<g><title>${title}</title>${rect("column", 0, HEIGHT)}${layers}${strip}</g>`;
}

/** The next round number whose half is whole too. */
function ceiling(most: number): number {
  if (most <= 10) return Math.max(2, most + most % 2);
  const power = 10 ** Math.floor(Math.log10(most));
  return power * [1, 1.2, 1.6, 2, 3, 4, 5, 6, 8, 10].find((step) => step * power >= most)!;
}
