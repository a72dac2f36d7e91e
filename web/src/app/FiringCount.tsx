// How many alerts are firing, beside their entry in the navigation.
import { alerting } from "../api/alerts";
import { useQuery } from "../api/useQuery";
import { formatCount } from "../lib/units";
import { stateOf } from "../pages/alerts/order";

const POLL_SECONDS = 15;

export function FiringCount() {
  const alerts = useQuery(alerting.alerts(), { pollSeconds: POLL_SECONDS }).data ?? [];
  const count = alerts.filter((alert) => stateOf(alert) === "firing").length;
  if (count === 0) return null;
  return (
    <span className="badge bad nav-count" aria-label={`${count} firing`}>
      {formatCount(count)}
    </span>
  );
}
