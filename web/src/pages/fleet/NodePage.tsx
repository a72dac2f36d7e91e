// One node: its use against its capacity, its GPUs, its pods and its events.
import { fleet, type Node } from "../../api/fleet";
import { useRange, useRangeQuery } from "../../api/range";
import { Facts, Stat, Stats } from "../../components/layout";
import { SubjectFindings } from "../../findings/SubjectFindings";
import { useFindings } from "../../findings/useFindings";
import { BYTES, formatCount, formatShare, formatValue, type Unit } from "../../lib/units";
import { Charts } from "./Charts";
import { faultyGpus } from "./concerns";
import { ItemFrame } from "./frames";
import { rated } from "./gpus";
import { CORES, shareOf } from "./names";
import { NodeBadges } from "./NodesPage";
import { EventTable, GpuTable, PodTable } from "./tables";
import { TelemetryLinks } from "./Telemetry";
import { UseStat } from "./use";

export function NodePage({ name }: { name: string }) {
  const range = useRange();
  const query = useRangeQuery(range, fleet.node(name, range));
  const findings = useFindings(range);
  const badge = query.data && <NodeBadges node={query.data.node} />;
  const actions = <TelemetryLinks source={{ node: name }} range={range} />;
  return (
    <ItemFrame tab="nodes" noun="node" title={name} badge={badge} actions={actions} range={range} query={query}>
      {({ node, gpus, pods, charts, grid, events }) => (
        <>
          <Facts
            entries={[
              ["Instance type", node.instance_type],
              ["GPU model", node.gpu_model],
              ["Pods", formatCount(node.pods)],
            ]}
          />
          <Stats>
            <Stat label="GPUs held" value={formatCount(node.gpus_held)} detail={`of ${formatCount(node.gpus)}`} />
            {node.gpu_utilization !== null && (
              <Stat label="Mean GPU utilisation" value={formatShare(node.gpu_utilization)} />
            )}
            <Resource label="CPU" use={node.cpu} unit={CORES} />
            <Resource label="Memory" use={node.memory} unit={BYTES} />
          </Stats>
          <SubjectFindings
            query={findings}
            within="node"
            isAbout={(subject) => subject.node === node.name || gpus.some((gpu) => gpu.uuid === subject.gpu)}
          />
          <Charts charts={charts} grid={grid} events={events} ofNode />
          <GpuTable gpus={rated(gpus, faultyGpus(findings.data?.findings ?? []))} part />
          <PodTable pods={pods} part />
          <EventTable events={events} />
        </>
      )}
    </ItemFrame>
  );
}

function Resource({ label, use, unit }: { label: string; use: Node["cpu"]; unit: Unit }) {
  const capacity = formatValue(use.capacity, { ...unit, suffix: "" });
  const requested = shareOf(use.requested, use.capacity);
  return (
    <>
      <UseStat label={label} used={use.used} unit={unit} of={[[capacity, use.capacity]]} />
      {requested !== null && (
        <Stat
          label={`${label} requested`}
          value={formatShare(requested)}
          detail={`of ${formatValue(use.capacity, unit)}`}
        />
      )}
    </>
  );
}
