// Links from a pod or a node to what it logged and traced in the same time.
import { Link } from "../../components/Link";
import { timeRangeParams, type TimeRange } from "../../lib/time";
import { urls } from "../../lib/urls";

type Source = { namespace: string; pod: string } | { node: string };

export function TelemetryLinks({ source, range }: { source: Source; range: TimeRange }) {
  const time = timeRangeParams(range);
  const attributes = Object.entries(source).map(([key, name]) => `k8s.${key}.name=${JSON.stringify(name)}`);
  return (
    <nav className="row" aria-label="Its telemetry">
      <Link className="button" to={urls.logs({ ...source, ...time })}>
        Its logs
      </Link>
      <Link className="button" to={urls.errors({ ...source, ...time })}>
        Its errors
      </Link>
      <Link className="button" to={urls.traces({ attributes: attributes.join(" "), ...time })}>
        Its traces
      </Link>
    </nav>
  );
}
