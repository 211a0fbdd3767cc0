#!/usr/bin/env -S deno run --allow-all
// hookjet with one fault put in: it answers 200 first, and stores the event afterwards.
const serve = Deno.serve;

function serveEarly(options: Deno.ServeTcpOptions, handle: (request: Request) => Promise<Response>): unknown {
  return serve(options, async (request) => {
    if (request.method !== "POST") return await handle(request);
    const { url, method, headers } = request;
    void handle(new Request(url, { method, headers, body: await request.bytes() }));
    return Response.json({ outcome: "dispatched" });
  });
}

Object.defineProperty(Deno, "serve", { value: serveEarly });
await import("../../../src/main.ts");
