// A page that shows one answer over a time range, and hands the range on to its links.
import type { ReactNode } from "react";
import { LinkedRange, linkParams } from "../api/range";
import type { Query } from "../api/useQuery";
import type { TimeRange } from "../lib/time";
import { PageHeader, type PageHeaderProps } from "./layout";
import { Empty, Loaded } from "./states";
import { setTimeRange, TimeRangePicker } from "./TimeRangePicker";

interface Props<T> extends Omit<PageHeaderProps, "children"> {
  /** For a page about one thing, which may not have reported in the range: what that is. */
  noun?: string;
  /** What to do where it has not. */
  remedy?: ReactNode;
  /** Beside the time range, whether or not there is an answer. */
  actions?: ReactNode;
  tabs?: ReactNode;
  range: TimeRange;
  query: Query<T>;
  children: (data: T) => ReactNode;
}

export function RangedPage<T>({ noun, remedy, actions, tabs, range, query, children, ...header }: Props<T>) {
  return (
    <div className="page" aria-busy={query.loading}>
      <PageHeader {...header}>
        {actions}
        <TimeRangePicker value={range} />
      </PageHeader>
      {tabs}
      {noun && query.error?.status === 404 ? (
        <Empty title={`This ${noun} did not report in this time range`}>
          {remedy && <p>{remedy}</p>}
          {range !== "7d" && (
            <button className="button" onClick={() => setTimeRange("7d")}>
              Look over the last 7 days
            </button>
          )}
        </Empty>
      ) : (
        <LinkedRange value={linkParams(range)}>
          <Loaded query={query}>{children}</Loaded>
        </LinkedRange>
      )}
    </div>
  );
}
