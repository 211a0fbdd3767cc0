import { readFileSync } from "node:fs";
import { type ConnectionOptions, credsAuthenticator, nkeyAuthenticator } from "nats";

export interface NatsSettings {
  /** `nats://` or `tls://`. The first that has a user and password, or a token, gives them for all. */
  urls: readonly URL[];
  /** Paths of files. */
  creds?: string;
  nkey?: string;
  ca?: string;
  cert?: string;
  key?: string;
}

/** Reads the files that the settings name, and throws if one is missing. */
export function connectionOptions(settings: NatsSettings): ConnectionOptions {
  const { urls, creds, nkey, ca, cert, key } = settings;
  const options: ConnectionOptions = {
    servers: urls.map(({ host }) => host),
    name: "hookjet",
    timeout: 2000,
    maxReconnectAttempts: -1,
    reconnectTimeWait: 250,
    reconnectJitterTLS: 100,
    ignoreAuthErrorAbort: true,
    // A silent connection is given up after three to four seconds.
    pingInterval: 1000,
    maxPingOut: 3,
    noAsyncTraces: true,
  };

  const login = urls.find(({ username }) => username);
  if (login?.password) {
    options.user = decodeURIComponent(login.username);
    options.pass = decodeURIComponent(login.password);
  } else if (login) {
    options.token = decodeURIComponent(login.username);
  }
  if (creds) options.authenticator = credsAuthenticator(readFileSync(creds));
  if (nkey) {
    options.authenticator = nkeyAuthenticator(new TextEncoder().encode(readFileSync(nkey, "utf8").trim()));
  }
  if (ca || cert || urls.some(({ protocol }) => protocol === "tls:")) {
    options.tls = { caFile: ca, certFile: cert, keyFile: key };
  }
  return options;
}
