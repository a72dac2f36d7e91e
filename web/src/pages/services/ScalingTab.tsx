// How to scale a service with KEDA: the series to scale on, with thresholds taken from the load that was seen.
import { use } from "react";
import { LinkedRange, useRangeQuery } from "../../api/range";
import { serving, type Scaling } from "../../api/services";
import { Properties, Snippet } from "../../components/bits";
import { Section } from "../../components/layout";
import { Link } from "../../components/Link";
import { Loaded } from "../../components/states";
import { formatCount, formatValue } from "../../lib/units";
import { BASE, urls } from "../../lib/urls";
import type { TabProps } from "./Overview";
import { kedaCommand, scalingSignal } from "./scaling";

export function ScalingTab({ detail, range }: TabProps) {
  const { name } = detail.service;
  const query = useRangeQuery(range, serving.scaling(name, range));
  return (
    <Loaded query={query}>
      {(scaling) => (
        <>
          <div className="grid halves">
            <div className="card stack trigger">
              <h3>Scale it with KEDA</h3>
              <p className="muted">
                This prints a ScaledObject for you to read and apply. If data goes missing, KEDA gets an error, never a
                zero that would scale the service away.
              </p>
              <Snippet text={kedaCommand(name, location.origin + BASE, range, scaling.namespace)} label="the command" />
            </div>
            <div className="card stack">
              <h3>What it scales</h3>
              <Properties
                entries={[
                  ["Workload", scaling.workload ?? "Not known from the pods' names"],
                  ["Namespace", scaling.namespace ?? "Not known"],
                  ...elsewhere(scaling),
                  ["Replicas", `${formatCount(scaling.min_replicas)} to ${formatCount(scaling.max_replicas)}`],
                ]}
              />
              <p className="muted">
                To learn how much load it can take, run a{" "}
                <Link to={urls.services({ tab: "load", service: name })}>load test</Link>.
              </p>
            </div>
          </div>
          <Section
            title="Signals to scale on"
            hint="Named the same whatever the engine. Thresholds are from the load since this time range began"
          >
            <div className="grid halves">
              {scaling.signals.map((signal) => (
                <Trigger key={signal.signal} {...signal} />
              ))}
            </div>
          </Section>
        </>
      )}
    </Loaded>
  );
}

/** Each namespace is scaled by itself. */
function elsewhere({ namespace, namespaces }: Scaling): [string, string][] {
  const others = namespaces.filter((other) => other !== namespace);
  return others.length > 0 ? [["Also runs in", others.join(", ")]] : [];
}

function Trigger({ signal, query, metric_type, threshold, basis }: Scaling["signals"][number]) {
  const { title, unit } = scalingSignal(signal);
  return (
    <div className="card stack trigger">
      <div className="row">
        <h3>{title}</h3>
        {threshold === null ? (
          <span className="faint push">No threshold</span>
        ) : (
          <span className="muted push">
            Scales up above <strong>{formatValue(threshold, unit)}</strong>
            {metric_type === "AverageValue" && " a replica"}
          </span>
        )}
      </div>
      <p className="muted basis">{basis}.</p>
      <Snippet text={query} label="the query" />
      <Link to={urls.explore({ ...use(LinkedRange), expr: query })}>Draw it in Explore</Link>
    </div>
  );
}
