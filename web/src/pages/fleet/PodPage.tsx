// One pod: its use against its requests and limits, its GPUs, its events and advice on its size.
import { use } from "react";
import { fleet, type Pod, type PodDetail, type PodRef, type Use } from "../../api/fleet";
import { LinkedRange, useRange, useRangeQuery } from "../../api/range";
import { Facts, Stat, Stats } from "../../components/layout";
import { Link } from "../../components/Link";
import { numberColumn, Table, type Column } from "../../components/Table";
import { SubjectFindings } from "../../findings/SubjectFindings";
import { useFindings } from "../../findings/useFindings";
import { BYTES, formatBytes, formatCount, formatShare, plural } from "../../lib/units";
import { urls } from "../../lib/urls";
import { AdviceList } from "./AdviceList";
import { Charts } from "./Charts";
import { faultyGpus } from "./concerns";
import { ItemFrame } from "./frames";
import { rated } from "./gpus";
import { NodeLink } from "./links";
import { CORES } from "./names";
import { EventTable, GpuTable, PhaseBadge, resourceColumns } from "./tables";
import { TelemetryLinks } from "./Telemetry";
import { UseStat } from "./use";

type Container = PodDetail["containers"][number];

const CONTAINER_COLUMNS: Column<Container>[] = [
  { id: "name", title: "Container", wide: true, cell: (container) => container.name || "The whole pod" },
  numberColumn("restarts", "Restarts", (container) => container.restarts, formatCount),
  ...resourceColumns<Container>(),
];

export function PodPage({ namespace, name }: PodRef) {
  const range = useRange();
  const query = useRangeQuery(range, fleet.pod({ namespace, name }, range));
  const findings = useFindings(range);
  const badge = query.data && <PhaseBadge pod={query.data.pod} />;
  const actions = <TelemetryLinks source={{ namespace, pod: name }} range={range} />;
  return (
    <ItemFrame tab="pods" noun="pod" title={name} badge={badge} actions={actions} range={range} query={query}>
      {(detail) => (
        <>
          <PodFacts pod={detail.pod} />
          <Headline {...detail} />
          <SubjectFindings
            query={findings}
            within="pod"
            isAbout={(subject) => subject.pod === name && (subject.namespace ?? namespace) === namespace}
          />
          {detail.advice.length > 0 && (
            <div className="card stack tight">
              <h3>Advice on its size</h3>
              <AdviceList advice={detail.advice} />
            </div>
          )}
          <Charts charts={detail.charts} grid={detail.grid} events={detail.events} />
          {detail.containers.length > 0 && (
            <Table
              label="Containers"
              caption={plural(detail.containers.length, "container")}
              prefix="containers."
              columns={CONTAINER_COLUMNS}
              rows={detail.containers}
              rowKey={(container) => container.name}
            />
          )}
          <GpuTable gpus={rated(detail.gpus, faultyGpus(findings.data?.findings ?? []))} part />
          <EventTable events={detail.events} />
        </>
      )}
    </ItemFrame>
  );
}

function PodFacts({ pod: { namespace, node, job, gpus_requested } }: { pod: Pod }) {
  const range = use(LinkedRange);
  return (
    <Facts
      entries={[
        ["Namespace", <Link to={urls.fleet("pods", { ...range, namespace })}>{namespace}</Link>],
        [
          job.kind ?? "Job",
          job.kind && <Link to={urls.fleet("pods", { ...range, namespace, job: job.name })}>{job.name}</Link>,
        ],
        ["Node", node && <NodeLink name={node} />],
        ["Asks for", gpus_requested > 0 && plural(gpus_requested, "GPU")],
      ]}
    />
  );
}

function Headline({ pod, gpu_utilization, gpu_memory, gpus }: PodDetail) {
  const limit = (use: Use): [string, number | null] => ["its limit", use.limit];
  const request = (use: Use): [string, number | null] => ["its request", use.request];
  const total = gpus[0]?.slices.length ? null : (gpus[0]?.memory_total_bytes ?? null);
  return (
    <Stats>
      <UseStat label="Memory" used={pod.memory.used} unit={BYTES} of={[limit(pod.memory), request(pod.memory)]} />
      <UseStat label="CPU" used={pod.cpu.used} unit={CORES} of={[request(pod.cpu), limit(pod.cpu)]} />
      {gpu_utilization && (
        <Stat
          label="Mean GPU utilisation"
          value={formatShare(gpu_utilization.mean)}
          detail={`P95 ${formatShare(gpu_utilization.p95)}`}
        />
      )}
      <UseStat label="GPU memory" used={gpu_memory} unit={BYTES} of={[[formatBytes(total), total]]} />
      <Stat
        label="Restarts"
        value={formatCount(pod.restarts)}
        detail={pod.oom_kills > 0 && <span className="bad-text">{plural(pod.oom_kills, "OOM kill")}</span>}
      />
    </Stats>
  );
}
