// What surrounds the fleet's pages: the tabs of its lists, and the header of one GPU, node or pod.
import type { ReactNode } from "react";
import { RANGE_PARAMS } from "../../api/range";
import type { Query } from "../../api/useQuery";
import { Tabs } from "../../components/layout";
import { RangedPage } from "../../components/RangedPage";
import { useParams } from "../../lib/router";
import type { TimeRange } from "../../lib/time";
import { keptParams, urls } from "../../lib/urls";
import "./fleet.css";

const TABS = {
  gpus: { id: "", title: "GPUs" },
  waste: { id: "waste", title: "Waste" },
  nodes: { id: "nodes", title: "Nodes" },
  pods: { id: "pods", title: "Pods" },
  cluster: { id: "cluster", title: "Cluster" },
  pipelines: { id: "pipelines", title: "Pipelines" },
};

interface FrameProps<T> {
  tab: keyof typeof TABS;
  range: TimeRange;
  query: Query<T>;
  children: (data: T) => ReactNode;
}

/** A tab's address keeps a range that the user chose, but not the one that a tab starts with. */
function useTabUrl() {
  const kept = keptParams(useParams(), RANGE_PARAMS);
  return ({ id }: { id: string }) => urls.fleet(id, kept);
}

export function ListFrame<T>({ tab, ...page }: FrameProps<T>) {
  const tabs = <Tabs label="Parts of the fleet" tabs={Object.values(TABS)} current={TABS[tab]} urlOf={useTabUrl()} />;
  return <RangedPage title="Fleet" tabs={tabs} {...page} />;
}

interface ItemProps<T> extends FrameProps<T> {
  noun: string;
  title: string;
  badge?: ReactNode;
  actions?: ReactNode;
}

const REMEDY = (
  <>
    Its use comes from <code>loopscope agent</code>, <code>loopscope serve --kubernetes</code> or the usual exporters.
  </>
);

export function ItemFrame<T>({ tab, ...page }: ItemProps<T>) {
  return <RangedPage parent={{ title: TABS[tab].title, url: useTabUrl()(TABS[tab]) }} remedy={REMEDY} {...page} />;
}
