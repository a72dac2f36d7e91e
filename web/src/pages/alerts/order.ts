// Which alerts press most.
import type { Alert } from "../../api/alerts";
import { sortBy } from "../../lib/collections";

export const stateOf = (alert: Pick<Alert, "muted" | "silencedBy" | "state">) =>
  alert.muted ? "muted" : alert.silencedBy.length > 0 ? "silenced" : alert.state;

/** A rule may give any severity or none, which then ranks as a warning. */
const RANKS: Record<string, number> = { critical: 0, page: 0, info: 2, none: 2 };

export function gravestFirst<T extends Pick<Alert, "labels">>(alerts: readonly T[]): T[] {
  return sortBy(alerts, ({ labels }) => RANKS[labels.severity ?? ""] ?? 1);
}
