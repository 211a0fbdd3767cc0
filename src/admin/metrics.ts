import { PrometheusSerializer } from "@opentelemetry/exporter-prometheus";
import {
  AggregationTemporality,
  InstrumentType,
  MeterProvider,
  MetricReader,
} from "@opentelemetry/sdk-metrics";
import { Hono } from "hono";
import { metrics } from "../core/metrics.ts";
import type { GaugeReader, Gauges } from "./gauges.ts";
import type { Instance } from "./instance.ts";
import { SERIES } from "./series.ts";

const LATENCY_BUCKETS = [0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10];
/** The SDK's default of 2,000 would fold the outcomes of the eightieth flow into one series. */
const MAX_SERIES = 100_000;

/** Collects only when it is scraped. */
class ScrapeReader extends MetricReader {
  constructor() {
    super({
      cardinalitySelector: (): number => MAX_SERIES,
      // A cumulative gauge would repeat its last value for ever after its lane has gone.
      aggregationTemporalitySelector: (type): AggregationTemporality =>
        type === InstrumentType.OBSERVABLE_GAUGE
          ? AggregationTemporality.DELTA
          : AggregationTemporality.CUMULATIVE,
    });
  }

  protected async onShutdown(): Promise<void> {}
  protected async onForceFlush(): Promise<void> {}
}

/** `/metrics`. From this call on, the process records each request's latency. */
export function metricsRoutes(instance: Instance, readGauges: GaugeReader): Hono {
  const reader = new ScrapeReader();
  const meter = new MeterProvider({ readers: [reader] }).getMeter("hookjet");
  const serializer = new PrometheusSerializer(undefined, false, undefined, true, true);
  let gauges: Gauges | undefined;

  for (const [name, { help: description, read }] of Object.entries(SERIES)) {
    const instrument = name.endsWith("_total")
      ? meter.createObservableCounter(name, { description })
      : meter.createObservableGauge(name, { description });
    instrument.addCallback((result) => {
      for (const [value, labels] of read(instance, gauges)) result.observe(Number(value), labels);
    });
  }

  const latency = meter.createHistogram("hookjet_request_duration_seconds", {
    description: "Time from a request's arrival to its reply.",
    advice: { explicitBucketBoundaries: LATENCY_BUCKETS },
  });
  const labelsByFlow = new Map<string, { flow: string }>();
  metrics.observeLatency = (flow: string, seconds: number): void => {
    let labels = labelsByFlow.get(flow);
    if (!labels) labelsByFlow.set(flow, labels = { flow });
    latency.record(seconds, labels);
  };

  // Two collections at once would take each other's gauges, so scrapes that overlap share one.
  let scraping: Promise<string> | undefined;
  async function scrape(): Promise<string> {
    gauges = await readGauges();
    return serializer.serialize((await reader.collect()).resourceMetrics);
  }

  return new Hono().get("/metrics", async (c) => {
    const text = await (scraping ??= scrape().finally(() => scraping = undefined));
    return c.body(text, 200, { "content-type": "text/plain; version=0.0.4; charset=utf-8" });
  });
}
