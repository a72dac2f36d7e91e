// The fields of several runs, side by side.
import { compareText } from "../../lib/collections";
import { CONFIG, fieldsOf, fieldText, type Described } from "../runs/fields";

export interface FieldRow {
  name: string;
  /** One for each run; null where it lacks the field. */
  values: (string | null)[];
  distinct: number;
}

/** Config keys first, then the project and attributes. Tags are not settings, and a run has several. */
export function fieldRows(runs: readonly Described[]): FieldRow[] {
  const names = new Set(runs.flatMap((run) => [...fieldsOf(run).keys()]));
  names.delete("tag");
  return [...names]
    .sort((a, b) => Number(b.startsWith(CONFIG)) - Number(a.startsWith(CONFIG)) || compareText(a, b))
    .map((name) => {
      const values = runs.map((run) => fieldText(run, name));
      return { name, values, distinct: new Set(values).size };
    });
}

/** Every process has its own, or the SDK sets it on heartbeats and checkpoints, so it says nothing that it differs. */
const INCIDENTAL = /^(service\.instance\.id|process\.pid|k8s\.pod\.uid|ml\.phase|operation)$/;

export const differs = ({ name, distinct }: FieldRow) => distinct > 1 && !INCIDENTAL.test(name);
