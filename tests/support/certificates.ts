import { join } from "node:path";
import { giveToServer, mustRun } from "./child.ts";
import { tempFolder } from "./scratch.ts";

/** Paths of PEM files. */
export interface Certificates {
  ca: string;
  /** For localhost and 127.0.0.1. */
  server: { cert: string; key: string };
  /** For the user `hookjet`. */
  client: { cert: string; key: string };
}

/** A new certificate authority, and a certificate from it for each end. */
export async function makeCertificates(): Promise<Certificates> {
  const folder = tempFolder();

  async function issue(name: string, ...args: string[]): Promise<{ cert: string; key: string }> {
    const [cert, key] = [join(folder, `${name}.crt`), join(folder, `${name}.key`)];
    await mustRun([
      ...["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"],
      ...["-days", "2", "-subj", `/CN=${name}`, "-out", cert, "-keyout", key, ...args],
    ]);
    return { cert: giveToServer(cert), key: giveToServer(key) };
  }

  const ca = await issue("authority");
  const leaf = ["-CA", ca.cert, "-CAkey", ca.key, "-addext", "basicConstraints=critical,CA:FALSE"];
  return {
    ca: ca.cert,
    server: await issue("localhost", ...leaf, "-addext", "subjectAltName=DNS:localhost,IP:127.0.0.1"),
    client: await issue("hookjet", ...leaf, "-addext", "extendedKeyUsage=clientAuth"),
  };
}
