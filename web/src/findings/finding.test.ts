import { expect, test } from "vitest";
import type { Finding } from "../api/types";
import { sortBy } from "../lib/collections";
import { costsOf, culpritsOf, healthOrder, kindTitle, onsetOf, pageOf, stateOf, tallyOf } from "./finding";
import { findingMarkers } from "./markers";
import { fold, openFinding } from "./selection";

function finding(id: string, changes: Partial<Finding> = {}): Finding {
  return {
    id,
    kind: "slowdown",
    severity: "warning",
    summary: "",
    advice: "",
    subject: {},
    impact: {},
    evidence: [],
    history: [],
    mute: null,
    state: "open",
    ongoing: true,
    step: 1200,
    time: 5000,
    ...changes,
  };
}
const over = { state: "resolved", ongoing: false } as const;
const muted = { mute: { since: 0, until: null, reason: null } };

test("a kind has a title, also one that is yet to be invented", () => {
  expect(["gpu_idle", "non_finite", "low_mfu", "queue_backlog"].map(kindTitle)).toEqual([
    "GPU idle",
    "Non-finite",
    "Low MFU",
    "Queue backlog",
  ]);
});

test.each<[Partial<Finding>, string | null, string]>([
  [{}, "Since step 1,200", "Ongoing"],
  [{ step: 0 }, "Since step 0", "Ongoing"],
  [{ state: "resolved" }, "From step 1,200", "Lasted to the end"],
  [{ ...over, end_step: 1250 }, "Steps 1,200 to 1,250", "Over"],
  [{ ...over, end_step: 1200 }, "At step 1,200", "Over"],
  [{ step: null, time: null }, null, "Ongoing"],
])("the onset and the state of %o", (changes, onset, state) => {
  expect([onsetOf(finding("a", changes)), stateOf(finding("a", changes))]).toEqual([onset, state]);
});

test("costs that are unknown or negligible are left out", () => {
  expect(costsOf({ slowdown: 1.001, lost_steps: 0, gpu_hours: 0.0004 })).toEqual([]);
  const costs = costsOf({ slowdown: 1.5, lost_steps: 40, lost_seconds: 5880, gpu_hours: 13.07 });
  expect(costs.map(({ value }) => value)).toEqual(["1.5×", "40", "1 h 38 min", "13.1"]);
});

test("a culprit leads to its page, at the finding's time", () => {
  const subject = { run: "a/b", gpu: "GPU-1", namespace: "ml", pod: "trainer", rank: "0" };
  expect(culpritsOf(finding("f", { ...over, subject, end_time: 6000 }), "gpu")).toEqual([
    { key: "run", value: "a/b", url: "/runs/a%2Fb?finding=f" },
    { key: "pod", value: "ml/trainer", url: "/fleet/pods/ml/trainer?finding=f&from=4100&to=6900" },
    { key: "rank", value: "0", url: undefined },
  ]);
});

test("runs sort by their worst finding, then by how many are open", () => {
  const health = (severity: "warning" | "critical" | null, open: number) => ({ severity, open, count: 2, summary: "" });
  const ordered = [health("critical", 0), health("warning", 2), health("warning", 0), health(null, 0), null];
  expect(sortBy(ordered.toReversed(), healthOrder)).toEqual(ordered);
  expect(tallyOf({ count: 3, open: 1 })).toBe("3 faults, 1 ongoing");
});

const list = [finding("a"), finding("b"), finding("note", { severity: "info" }), finding("muted", muted)];
const ids = (findings: Finding[]) => findings.map(({ id }) => id);

test.each([
  ["", "a"],
  ["finding=note", "note"],
  ["finding=gone", "a"],
  ["finding=none", undefined],
])("the address %s opens %s", (search, id) => {
  expect(openFinding(list, new URLSearchParams(search), true)?.id).toBe(id);
});

test("notes, the muted and the tail are folded away, unless open", () => {
  const { shown, folded } = fold(list, 1, list[3]);
  expect([ids(shown), ids(folded)]).toEqual([
    ["a", "muted"],
    ["b", "note"],
  ]);
});

test("an ongoing critical fault shows, though it comes last", () => {
  expect(ids(fold([...list, finding("leak", { severity: "critical" })], 1, undefined).shown)).toEqual(["a", "leak"]);
});

test("faults mark a chart, and the open one shades it", () => {
  const spike = finding("spike", { ...over, kind: "loss_spike", severity: "critical", step: 7, end_step: 9 });
  expect(findingMarkers([...list.slice(1), finding("timed", { step: null }), spike], "step", spike)).toEqual([
    { x: 7, until: 9, label: "Loss spike", color: "--bad" },
    { x: 1200, until: undefined, label: "Slowdown", color: "--warning" },
  ]);
  expect(findingMarkers(list, "time", list[0])[0]).toMatchObject({ x: 5000, until: Infinity });
});

test("a finding's page is that of its most telling subject, over the time in which it held", () => {
  const page = (changes: Partial<Finding>) => pageOf(finding("f", { time: 5000, end_time: 6000, ...changes }));
  const pod = { namespace: "ml", pod: "a", node: "n" };
  expect(page({ subject: { ...pod, run: "r" } })).toBe("/runs/r?finding=f");
  expect(page({ subject: pod })).toBe("/fleet/pods/ml/a?finding=f&from=4100&to=6900");
  expect(page({ kind: "drift", subject: { service: "s" } })).toMatch(/^\/drift\/services\/s\?/);
  expect(page({ kind: "recurring_error", subject: { service: "s", node: "n" } })).toBeUndefined();
  expect(page({ state: "withdrawn", subject: pod })).toBeUndefined();
});
