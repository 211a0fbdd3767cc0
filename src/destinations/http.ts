import { Buffer } from "node:buffer";
import http from "node:http";
import https from "node:https";
import { clearDeadline, setDeadline } from "../core/deadlines.ts";
import { MAX_REPLY_BYTES } from "../core/limits.ts";

export type Exchange =
  /** `whole` is false if the body was over the limit, or broke off. */
  | { kind: "answered"; status: number; headers: http.IncomingHttpHeaders; body: Buffer; whole: boolean }
  /** `connected`: the request may have reached the server. `code` is such as ECONNREFUSED, with no address. */
  | { kind: "failed"; connected: boolean; timedOut: boolean; code: string };

export type Post = (
  request: { method: string; headers: Record<string, string>; body: Uint8Array },
  deadline: number,
) => Promise<Exchange>;

/** Under the five seconds after which many servers close an idle connection, which would leave a try unknown. */
const IDLE_MS = 4000;

/** Sends requests to one URL and follows no redirects. Unlike fetch, node:http tells whether it connected. */
export function httpClient(url: URL): Post {
  const secure = url.protocol === "https:";
  const { Agent, request: send } = secure ? https : http;
  const agent = new Agent({ keepAlive: true, timeout: IDLE_MS });

  return function post({ method, headers, body }, deadline): Promise<Exchange> {
    return new Promise((resolve) => {
      let connected = false;
      let answer: ((whole: boolean) => Exchange) | undefined;
      const finish = (exchange: Exchange): void => {
        clearDeadline(timer);
        resolve(exchange);
      };
      const abort = (code: string, timedOut = false): void => {
        finish(answer?.(false) ?? { kind: "failed", connected, timedOut, code });
        request.destroy();
      };

      const request = send(url, { method, agent, headers: { ...headers, "content-length": body.length } });
      const timer = setDeadline(deadline, () => abort("timeout", true));
      request.on("socket", (socket) => {
        if (request.reusedSocket) connected = true;
        else socket.once(secure ? "secureConnect" : "connect", () => connected = true);
        // Or Deno, if a reused socket breaks before the reply, sends the request again and tells nobody.
        request.reusedSocket = false;
      });
      request.on("error", (error: NodeJS.ErrnoException) => abort(error.code ?? "network error"));
      request.on("response", (response) => {
        const chunks: Buffer[] = [];
        let size = 0;
        answer = (whole) => ({
          kind: "answered",
          status: response.statusCode!,
          headers: response.headers,
          body: Buffer.concat(chunks),
          whole,
        });
        response.on("data", (chunk: Buffer) => {
          if ((size += chunk.length) > MAX_REPLY_BYTES) abort("reply too large");
          else chunks.push(chunk);
        });
        response.on("error", () => abort("reply broke off"));
        response.on("end", () => finish(answer!(true)));
      });
      request.end(body);
    });
  };
}
