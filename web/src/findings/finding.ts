// A finding in words. Nothing here depends on its kind, so that a new kind needs no change.
import type { Finding, RunHealth } from "../api/types";
import type { Tone } from "../components/bits";
import type { IconName } from "../components/Icon";
import type { Color } from "../lib/colors";
import { formatElapsed, formatTime, formatTimeSpan } from "../lib/time";
import { formatCount, formatDigits, formatGpuHours, formatSeconds, plural } from "../lib/units";
import { urls, type Params } from "../lib/urls";

export const SEVERITIES: Record<Finding["severity"], { title: string; tone: Tone; color: Color; icon: IconName }> = {
  critical: { title: "Critical", tone: "bad", color: "--bad", icon: "critical" },
  warning: { title: "Warning", tone: "warning", color: "--warning", icon: "alert" },
  info: { title: "Note", tone: "neutral", color: "--text-faint", icon: "info" },
};

const ACRONYMS = new Set(["cpu", "gpu", "kl", "kv", "mfu", "oom", "slo", "ttft"]);

/** `gpu_idle` is "GPU idle". */
export function kindTitle(kind: string): string {
  const words = kind.split("_").map((word) => (ACRONYMS.has(word) ? word.toUpperCase() : word));
  const text = words.join(" ").replace(/^non /, "non-");
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/** Whether it asks for attention: it is neither a note nor muted. */
export const isFault = ({ severity, mute }: Finding) => severity !== "info" && !mute;

type When = Pick<Finding, "state" | "ongoing" | "step" | "end_step" | "time" | "end_time">;

/** When it held, in steps where it has them. */
export function onsetOf(finding: When): string | null {
  const { step, end_step: last } = finding;
  if (step == null) return periodOf(finding);
  if (finding.ongoing) return `${sinceOrFrom(finding)} step ${formatCount(step)}`;
  return last == null || last === step
    ? `At step ${formatCount(step)}`
    : `Steps ${formatCount(step)} to ${formatCount(last)}`;
}

export function periodOf(finding: When): string | null {
  const { time, end_time: last } = finding;
  if (time == null) return null;
  if (finding.ongoing) return `${sinceOrFrom(finding)} ${formatTime(time)}`;
  return last == null || last - time < 1 ? formatTime(time) : formatTimeSpan([time, last]);
}

const sinceOrFrom = ({ state }: When) => (state === "open" ? "Since" : "From");

export function stateOf({ state, ongoing }: When): string {
  if (state === "open") return "Ongoing";
  if (state === "withdrawn") return "Withdrawn";
  return ongoing ? "Lasted to the end" : "Over";
}

/** Less than this many GPU hours says nothing that the lost time does not. */
const LEAST_GPU_HOURS = 0.01;

/** `slowed` names what a slowdown multiplies. */
export function costsOf({ slowdown, lost_steps, lost_seconds, gpu_hours }: Finding["impact"], slowed = "step time") {
  const costs: { value: string; label: string }[] = [];
  if (slowdown && slowdown >= 1.01) costs.push({ value: `${formatDigits(slowdown, 3)}×`, label: slowed });
  if (lost_steps) costs.push({ value: formatCount(lost_steps), label: lost_steps === 1 ? "step lost" : "steps lost" });
  if (lost_seconds) {
    costs.push({ value: (lost_seconds < 60 ? formatSeconds : formatElapsed)(lost_seconds), label: "time lost" });
  }
  if (gpu_hours && gpu_hours >= LEAST_GPU_HOURS) costs.push({ value: formatGpuHours(gpu_hours), label: "GPU hours" });
  return costs;
}

export interface Culprit {
  key: string;
  value: string;
  url?: string;
}

const MARGIN_SECONDS = 900;
const DAY_SECONDS = 86_400;

/** A page's time range that holds the finding: one that ends now, unless the finding is over. */
function rangeAround({ time, end_time }: Pick<Finding, "time" | "end_time">, before = MARGIN_SECONDS): Params {
  if (time == null) return {};
  const from = Math.floor(time - before);
  if (end_time != null) return { from, to: Math.ceil(end_time + MARGIN_SECONDS) };
  return { range: `${Math.max(Math.ceil((Date.now() / 1000 - from) / 3600), 1)}h` };
}

/** Each part of the subject, with its page where it has one. `within` is the part whose page this is. */
export function culpritsOf(
  finding: Pick<Finding, "id" | "subject" | "time" | "end_time"> & Partial<Pick<Finding, "kind">>,
  within?: string,
): Culprit[] {
  const { id, subject } = finding;
  const { namespace } = subject;
  const params = { finding: id, ...rangeAround(finding) };
  // These are judged against their own past, which their page should show.
  const withPast = { ...params, ...rangeAround(finding, DAY_SECONDS) };
  const isDrift = finding.kind === "drift";
  const pages: Record<string, (value: string) => string> = {
    run: (run) => urls.run(run, { finding: id }),
    gpu: (uuid) => urls.gpu(uuid, params),
    node: (name) => urls.node(name, params),
    service(name) {
      // Whatever logs is a service, though it may serve no model.
      if (finding.kind === "recurring_error") return urls.errors({ service: name, ...rangeAround(finding) });
      return isDrift ? urls.drift("services", name, withPast) : urls.service(name, params);
    },
    model: (name) => (isDrift ? urls.drift("models", name, withPast) : urls.model(name, withPast)),
    ...(namespace && { pod: (name: string) => urls.pod({ namespace, name }, params) }),
  };
  return Object.entries(subject).flatMap(([key, value]) => {
    if (!value || key === within || (key === "namespace" && subject.pod)) return [];
    const name = key === "pod" && namespace ? `${namespace}/${value}` : value;
    return [{ key, value: name, url: pages[key]?.(value) }];
  });
}

/** The pages that list findings, the most telling first. */
const HOMES = ["run", "service", "gpu", "model", "pod", "node"];

/** The page that shows a finding among its subject's charts, if one does. */
export function pageOf(finding: Pick<Finding, "id" | "kind" | "state" | "subject" | "time" | "end_time">) {
  if (finding.state === "withdrawn" || (finding.kind === "recurring_error" && !finding.subject.run)) return undefined;
  const culprits = culpritsOf(finding);
  return HOMES.map((home) => culprits.find(({ key }) => key === home)?.url).find(Boolean);
}

/** What a run's badge leaves unsaid: how many faults it has had, and whether they still hold. */
export function tallyOf({ count, open }: Pick<RunHealth, "count" | "open">): string {
  if (count === 1) return open > 0 ? "ongoing" : "";
  return plural(count, "fault") + (open > 0 ? `, ${formatCount(open)} ongoing` : "");
}

/** Sorts the unwell first: by severity, then by how many findings are open. */
export function healthOrder(health: RunHealth | null): number | null {
  if (!health) return null;
  return ["critical", "warning", null].indexOf(health.severity) + 1 / (2 + health.open);
}
