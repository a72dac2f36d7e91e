// The address of every page, and query strings.

export type Params = Record<string, string | number | readonly string[] | null | undefined>;

/** Where the product is mounted, with no trailing slash: a built script lies in `assets/` below it. */
export const BASE = import.meta.env.DEV ? "" : new URL(import.meta.url).pathname.replace(/\/assets\/[^/]*$/, "");

/** Applies `changes` to a query string. A missing or empty value removes its key. */
export function withParams(changes: Params, search = ""): string {
  const params = new URLSearchParams(search);
  for (const [key, value] of Object.entries(changes)) {
    params.delete(key);
    if (typeof value === "object") value?.forEach((item) => params.append(key, item));
    else if (value !== undefined && value !== "") params.set(key, String(value));
  }
  const text = params.toString();
  return text && `?${text}`;
}

/** Decodes part of a path. A stray `%`, as typed by hand, stands for itself. */
export function decodeSegment(segment: string): string {
  try {
    return decodeURIComponent(segment);
  } catch {
    return segment;
  }
}

export function numberParam(params: URLSearchParams, key: string): number | null {
  const text = params.get(key)?.trim();
  return text && Number.isFinite(Number(text)) ? Number(text) : null;
}

export function integerParam(params: URLSearchParams, key: string): number | null {
  const value = numberParam(params, key);
  return Number.isSafeInteger(value) ? value : null;
}

/** Each of a repeated parameter's values, once. */
export function listParam(params: URLSearchParams, key: string): string[] {
  return [...new Set(params.getAll(key))].filter(Boolean);
}

/** The part of an address that outlives a move to another tab of the same page. */
export function keptParams(params: URLSearchParams, keys: readonly string[]): Params {
  return Object.fromEntries(keys.map((key) => [key, params.getAll(key)]));
}

export function choiceParam<T extends string>(params: URLSearchParams, key: string, choices: readonly T[]): T | null {
  return choices.find((choice) => choice === params.get(key)) ?? null;
}

/** The interval in `from` and `to`, if both are there and in order. */
export function intervalParam(params: URLSearchParams): [number, number] | null {
  const [from, to] = [numberParam(params, "from"), numberParam(params, "to")];
  return from !== null && to !== null && from < to ? [from, to] : null;
}

const fleetUrl = (segments: string[], params: Params) =>
  [BASE, "fleet", ...segments.map(encodeURIComponent)].join("/") + withParams(params);

export const urls = {
  home: () => `${BASE}/`,
  runs: (params: Params = {}) => `${BASE}/runs${withParams(params)}`,
  run: (id: string, params: Params = {}) => `${BASE}/runs/${encodeURIComponent(id)}${withParams(params)}`,
  compare: (params: Params = {}) => `${BASE}/compare${withParams(params)}`,
  traces: (params: Params = {}) => `${BASE}/traces${withParams(params)}`,
  trace: (id: string, params: Params = {}) => `${BASE}/traces/${encodeURIComponent(id)}${withParams(params)}`,
  logs: (params: Params = {}) => `${BASE}/logs${withParams(params)}`,
  errors: (params: Params = {}) => `${BASE}/errors${withParams(params)}`,
  explore: (params: Params = {}) => `${BASE}/explore${withParams(params)}`,
  fleet: (tab = "", params: Params = {}) => fleetUrl(tab ? [tab] : [], params),
  gpu: (uuid: string, params: Params = {}) => fleetUrl(["gpus", uuid], params),
  node: (name: string, params: Params = {}) => fleetUrl(["nodes", name], params),
  pod: (pod: { namespace: string; name: string }, params: Params = {}) =>
    fleetUrl(["pods", pod.namespace, pod.name], params),
  pipelineRun: (id: string, params: Params = {}) => fleetUrl(["pipelines", id], params),
  alerts: (tab = "", params: Params = {}) => `${BASE}/alerts${tab && `/${tab}`}${withParams(params)}`,
  dashboards: () => `${BASE}/dashboards`,
  dashboard: (id: string) => `${BASE}/dashboards/${encodeURIComponent(id)}`,
  services: (params: Params = {}) => `${BASE}/services${withParams(params)}`,
  service: (name: string, params: Params = {}) => `${BASE}/services/${encodeURIComponent(name)}${withParams(params)}`,
  models: (params: Params = {}) => `${BASE}/models${withParams(params)}`,
  model: (name: string, params: Params = {}) => `${BASE}/models/${encodeURIComponent(name)}${withParams(params)}`,
  driftList: (params: Params = {}) => `${BASE}/drift${withParams(params)}`,
  drift: (kind: "models" | "services", name: string, params: Params = {}) =>
    `${BASE}/drift/${kind}/${encodeURIComponent(name)}${withParams(params)}`,
  targets: () => `${BASE}/targets`,
  usage: (params: Params = {}) => `${BASE}/usage${withParams(params)}`,
};
