// The product's own routes.
import { resolveRange, type TimeRange } from "../lib/time";
import type { Params } from "../lib/urls";
import { request, resource, send, type Resource } from "./client";
import type * as T from "./types";

const runPath = (id: string) => `/api/v1/runs/${encodeURIComponent(id)}`;
const findingPath = (id: string) => `/api/v1/findings/${encodeURIComponent(id)}`;
const mutePath = (id: string) => `${findingPath(id)}/mute`;

export const api = {
  status: () => resource<T.Status>("/api/v1/status"),
  runs: () => resource<T.RunList>("/api/v1/runs"),
  run: (id: string) => resource<T.Run>(runPath(id)),
  points: (id: string, params: Params) => resource<T.Points>(`${runPath(id)}/points`, params),
  quantiles: (id: string, params: Params) => resource<T.Quantiles>(`${runPath(id)}/quantiles`, params),
  breakdown: (id: string, params: Params) => resource<T.Breakdown>(`${runPath(id)}/breakdown`, params),
  iterations: (id: string, params: Params) => resource<T.Iterations>(`${runPath(id)}/iterations`, params),
  rewardTime: (id: string) => resource<T.RewardTime>(`${runPath(id)}/reward-time`),
  syncBandwidth: (id: string) => resource<T.SyncBandwidth>(`${runPath(id)}/sync-bandwidth`),
  rollouts: (id: string, params: Params) => resource<T.Rollouts>(`${runPath(id)}/rollouts`, params),
  table: (id: string, metric: readonly string[]) => resource<T.RunTable>(`${runPath(id)}/table`, { metric }),
  goodput: (id: string, params: Params) => resource<T.Goodput>(`${runPath(id)}/goodput`, params),
  timeline: (id: string, params: Params) => resource<T.RankTimeline>(`${runPath(id)}/timeline`, params),
  slower: (id: string, params: Params) => resource<T.SpeedComparison>(`${runPath(id)}/slower`, params),
  runFindings: (id: string, params: Params) => resource<T.RunDiagnosis>(`${runPath(id)}/findings`, params),
  findings: (range: TimeRange, params: Params) => overRange<T.FindingList>("/api/v1/findings", range, params),
  finding: (id: string) => resource<T.Finding>(findingPath(id)),
  mute: (id: string, mute: { until?: number; reason?: string }) => send("PUT", mutePath(id), mute),
  unmute: (id: string) => send("DELETE", mutePath(id)),
  describeRun: (id: string, change: T.InfoChange) => send("PATCH", runPath(id), change),
  deleteRun: (id: string) => send("DELETE", runPath(id)),
  curves: (params: Params) => resource<T.Curves>("/api/v1/curves", params),
  comparison: (run: readonly string[], metric: readonly string[]) =>
    resource<T.Comparison>("/api/v1/comparison", { run, metric }),
  logs: (params: Params) => resource<T.LogList>("/api/v1/logs", params),
  metrics: (search: string, limit: number) => resource<T.MetricList>("/api/v1/metrics", { search, limit }),
  usage: (range: TimeRange, params: Params) => overRange<T.Usage>("/api/v1/usage", range, params),
};

/** A route that takes `start` and `end`. A range that ends now is worked out afresh on each load. */
export function overRange<T>(path: string, range: TimeRange, params: Params): Resource<T> {
  return {
    key: JSON.stringify([path, range, params]),
    load(signal) {
      const [start, end] = resolveRange(range);
      return request<T>(path, { ...params, start: start.toFixed(3), end: end.toFixed(3) }, signal);
    },
  };
}
