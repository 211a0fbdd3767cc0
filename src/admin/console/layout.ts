import { html } from "hono/html";
import { VERSION } from "../../core/version.ts";
import { LOGO, STYLES } from "./assets.ts";
import { type Content, hidden, type Html, icon, type IconName, notice } from "./parts.ts";
import type { Visitor } from "./session.ts";

const SECTIONS = {
  Overview: { path: "/", icon: "chart" },
  Events: { path: "/events", icon: "list" },
  Inspections: { path: "/inspections", icon: "eye" },
  Refusals: { path: "/refusals", icon: "barred" },
} as const satisfies Record<string, { path: string; icon: IconName }>;

export interface Page {
  section?: keyof typeof SECTIONS;
  title: string;
  /** In place of the plain title. */
  heading?: Content;
  lead?: Content;
  /** Buttons beside the heading. */
  tools?: Content;
  body: Content;
}

const BRAND =
  html`<a class="brand" href="/"><img src="${LOGO.path}" alt="" width="26" height="26">hookjet</a>`;

function document(title: string, body: Html): Html {
  return html`
    <!DOCTYPE html>
    <html lang="en">
      <head>
        <meta charset="utf-8">
        <meta name="viewport" content="width=device-width, initial-scale=1">
        <title>${title} · hookjet</title>
        <link rel="icon" href="${LOGO.path}">
        <link rel="stylesheet" href="${STYLES.path}">
      </head>
      <body>${body}</body>
    </html>
  `;
}

export function layout(
  { access, csrf }: Visitor,
  { section, title, heading, lead, tools, body }: Page,
): Html {
  const links = Object.entries(SECTIONS).map(([name, { path, icon: picture }]) =>
    html`<a href="${path}" aria-current="${name === section ? "page" : "false"}">${icon(picture)}${name}</a>`
  );
  return document(
    title,
    html`
      <div class="shell">
        <aside>
          ${BRAND}
          <nav aria-label="Sections">${links}</nav>
          <form class="account" method="post" action="/sign-out">
            ${hidden({ csrf })}
            <p>
              <strong>${access.name}</strong>
              <small>${access.scopes.join(", ")}</small>
              <small>${access.flows ? `Only ${access.flows.join(", ")}` : "All flows"}</small>
            </p>
            <button class="button small">Sign out</button>
          </form>
        </aside>
        <main>
          <header class="top">
            <div><h1>${heading ?? title}</h1>${lead && html`<p>${lead}</p>`}</div>
            <div class="tools">${tools}</div>
          </header>
          ${body}
          <footer>hookjet ${VERSION} · Times are UTC</footer>
        </main>
      </div>
    `,
  );
}

/** For someone who is not signed in. */
export function doorway(title: string, body: Content): Html {
  return document(
    title,
    html`<main class="doorway">${BRAND}<section class="card"><h1>${title}</h1>${body}</section></main>`,
  );
}

export function signInPage(next: string | undefined, problem?: string): Html {
  return doorway(
    "Sign in",
    html`
      <p class="muted">Find any webhook, see where it went, and deliver it again.</p>
      ${problem && notice("bad", problem)}
      <form method="post" action="/sign-in">
        ${hidden({ next })}
        <label class="field">Token <input type="password" name="token" placeholder="hjt_…" autocomplete="current-password" required autofocus></label>
        <button class="button primary">Sign in</button>
      </form>
      <p class="muted hint">No token yet? Make one on the server:</p>
      <code class="command">hookjet token create NAME --scope read,payload,replay</code>
    `,
  );
}
