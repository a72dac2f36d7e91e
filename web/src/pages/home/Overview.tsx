// The home page's headline figures, and what a server with no data says besides how to send a run.
import type { Gpu } from "../../api/fleet";
import type { FindingList, ListedRun } from "../../api/types";
import { Stat, Stats } from "../../components/layout";
import { Link } from "../../components/Link";
import { sum } from "../../lib/collections";
import { formatCount, formatGpuHours, formatShare, plural } from "../../lib/units";
import { urls } from "../../lib/urls";
import { totalsOf } from "./attention";

export function Totals({ listing, runs, gpus }: { listing: FindingList | undefined; runs: ListedRun[]; gpus: Gpu[] }) {
  const totals = listing && totalsOf(listing.findings);
  const running = runs.filter(({ state }) => state === "running");
  const unwell = running.filter(({ health }) => health?.open).length;
  const used = gpus.flatMap(({ utilization }) => utilization ?? []);
  return (
    <Stats>
      <Stat
        label="Ongoing faults"
        value={formatCount(totals?.open)}
        detail={totals?.critical ? <span className="bad-text">{formatCount(totals.critical)} critical</span> : null}
      />
      <Stat label="Faults in this range" value={formatCount(totals?.faults)} />
      <Stat label="GPU hours that they cost" value={totals?.gpuHours ? formatGpuHours(totals.gpuHours) : "–"} />
      {runs.length > 0 && (
        <Stat
          label="Running now"
          value={plural(running.length, "run")}
          detail={unwell > 0 && <span className="warning-text">{formatCount(unwell)} unwell</span>}
        />
      )}
      {gpus.length > 0 && (
        <Stat
          label="The fleet in the last hour"
          value={<Link to={urls.fleet()}>{plural(gpus.length, "GPU")}</Link>}
          detail={used.length > 0 && `${formatShare(sum(used) / used.length)} busy`}
        />
      )}
    </Stats>
  );
}

export function OtherBeginnings() {
  return (
    <p className="muted other-beginnings">
      Not training? Start with <Link to={urls.fleet()}>a fleet of GPUs</Link>,{" "}
      <Link to={urls.services()}>an inference service</Link> or <Link to={urls.models()}>a model's predictions</Link>.
    </p>
  );
}
