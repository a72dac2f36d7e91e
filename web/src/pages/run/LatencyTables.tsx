// Reward time by sandbox, and weight-sync bandwidth by link. Both cover the whole run.
import { api } from "../../api/product";
import { Meter } from "../../components/bits";
import { QueryError } from "../../components/states";
import { numberColumn, Table, type Column } from "../../components/Table";
import { extent } from "../../lib/collections";
import { phaseColor } from "../../lib/colors";
import { BYTES, formatBytes, formatCount, formatSeconds, formatValue, perSecond } from "../../lib/units";
import { useRunQuery } from "./useRunQuery";
import type { RunView } from "./view";

const PAGE_SIZE = 8;
const named = (name: string | null) => name ?? "(not named)";

export function RewardTimeTable({ view }: { view: RunView }) {
  const query = useRunQuery(view, api.rewardTime(view.id));
  const rows = query.data?.sandboxes ?? [];
  // With no sandbox named, it would only repeat the chart of reward time.
  if (rows.every((row) => row.sandbox === null)) return <QueryError query={query} />;
  const most = extent(rows.map((row) => row.seconds))?.[1] ?? 1;
  const columns: Column<(typeof rows)[number]>[] = [
    { id: "sandbox", title: "Sandbox", wide: true, cell: (row) => named(row.sandbox), sortKey: (row) => row.sandbox },
    numberColumn("count", "Calls", (row) => row.count, formatCount),
    numberColumn("mean", "Mean", (row) => row.mean_seconds, formatSeconds),
    numberColumn("max", "Longest", (row) => row.max_seconds, formatSeconds),
    numberColumn(
      "total",
      "Total",
      (row) => row.seconds,
      (seconds) => (
        <Meter share={seconds / most} color={phaseColor("reward")}>
          {formatSeconds(seconds)}
        </Meter>
      ),
    ),
  ];
  return (
    <Table
      label="Reward time by sandbox"
      caption="Whole run"
      prefix="reward_"
      defaultSort="-total"
      pageSize={PAGE_SIZE}
      columns={columns}
      rows={rows}
      rowKey={(row) => JSON.stringify(row.sandbox)}
    />
  );
}

export function SyncBandwidthTable({ view }: { view: RunView }) {
  const query = useRunQuery(view, api.syncBandwidth(view.id));
  const rows = query.data?.links ?? [];
  if (rows.length === 0) return <QueryError query={query} />;
  const fastest = extent(rows.map((row) => row.bytes_per_second))?.[1] ?? 1;
  const route = (row: (typeof rows)[number]) => `${named(row.source)} → ${named(row.destination)}`;
  const columns: Column<(typeof rows)[number]>[] = [
    { id: "link", title: "Source → destination", wide: true, cell: route, sortKey: route },
    numberColumn("count", "Syncs", (row) => row.count, formatCount),
    numberColumn("time", "Time", (row) => row.seconds, formatSeconds),
    numberColumn("bytes", "Sent", (row) => row.bytes, formatBytes),
    numberColumn(
      "rate",
      "Bandwidth",
      (row) => row.bytes_per_second,
      (rate) => (
        <Meter share={rate / fastest} color={phaseColor("sync")}>
          {formatValue(rate, perSecond(BYTES))}
        </Meter>
      ),
    ),
  ];
  return (
    <Table
      label="Weight sync bandwidth"
      caption="Whole run"
      prefix="sync_"
      defaultSort="link"
      pageSize={PAGE_SIZE}
      columns={columns}
      rows={rows}
      rowKey={(row) => JSON.stringify([row.source, row.destination])}
    />
  );
}
