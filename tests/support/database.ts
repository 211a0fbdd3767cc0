import postgres from "postgres";

const CLIENT_NAME = "test harness";

/** One database, with a client for looking behind hookjet's back. */
export class Database implements AsyncDisposable {
  readonly url: string;
  readonly sql: postgres.Sql;

  constructor(url: string) {
    this.url = url;
    this.sql = postgres(url, {
      max: 3,
      backoff: (): number => 0.05,
      onnotice: (): void => {},
      connection: { application_name: CLIENT_NAME },
    });
  }

  get port(): number {
    return Number(new URL(this.url).port);
  }

  /** The same database, reached through a proxy or a pooler. */
  urlThrough({ port }: { port: number }): string {
    return Object.assign(new URL(this.url), { port }).href;
  }

  /** The rows in one of the ledger's tables. */
  async count(table: string): Promise<number> {
    const [row] = await this.sql`select count(*)::int as count from hookjet.${this.sql(table)}`;
    return row!.count;
  }

  /** Ends every connection to it but the harness's own, and returns how many there were. */
  async terminateBackends(): Promise<number> {
    const rows = await this.sql`
      select pg_terminate_backend(pid) from pg_stat_activity
      where datname = current_database() and backend_type = 'client backend' and application_name <> ${CLIENT_NAME}
    `;
    return rows.length;
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.sql.end({ timeout: 0 });
  }
}
