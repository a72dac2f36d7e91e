// The product's sections. One entry here gives a page its address and its place in the navigation.
import type { ReactNode } from "react";
import type { IconName } from "../components/Icon";
import { NotFound } from "../components/NotFound";
import { BASE, decodeSegment } from "../lib/urls";
import { AlertsPage } from "../pages/alerts/AlertsPage";
import { ComparePage } from "../pages/compare/ComparePage";
import { DashboardPage } from "../pages/dashboards/DashboardPage";
import { DashboardsPage } from "../pages/dashboards/DashboardsPage";
import { DriftPages } from "../pages/drift/DriftPages";
import { ErrorsPage } from "../pages/errors/ErrorsPage";
import { ExplorePage } from "../pages/explore/ExplorePage";
import { FindingPage } from "../pages/finding/FindingPage";
import { HomePage } from "../pages/home/HomePage";
import { FleetPages } from "../pages/fleet/FleetPages";
import { LogsPage } from "../pages/logs/LogsPage";
import { ModelPage } from "../pages/models/ModelPage";
import { ModelsPage } from "../pages/models/ModelsPage";
import { RunPage } from "../pages/run/RunPage";
import { RunsPage } from "../pages/runs/RunsPage";
import { ServicePage } from "../pages/services/ServicePage";
import { ServicesPage } from "../pages/services/ServicesPage";
import { TargetsPage } from "../pages/targets/TargetsPage";
import { TracePage } from "../pages/trace/TracePage";
import { TracesPage } from "../pages/traces/TracesPage";
import { UsagePage } from "../pages/usage/UsagePage";

export interface Section {
  path: string;
  title: string;
  icon: IconName;
  group: string;
  /** The page at `/path`, and the one at `/path/id`. */
  index: () => ReactNode;
  item?: (props: { id: string }) => ReactNode;
}

export const SECTIONS: Section[] = [
  { path: "", title: "Home", icon: "home", group: "", index: HomePage },
  { path: "alerts", title: "Alerts", icon: "bell", group: "", index: () => <AlertsPage />, item: AlertsPage },
  { path: "runs", title: "Runs", icon: "runs", group: "Training", index: RunsPage, item: RunPage },
  { path: "compare", title: "Compare", icon: "compare", group: "Training", index: ComparePage },
  { path: "services", title: "Services", icon: "services", group: "Inference", index: ServicesPage, item: ServicePage },
  { path: "models", title: "Models", icon: "models", group: "Inference", index: ModelsPage, item: ModelPage },
  { path: "drift", title: "Drift", icon: "drift", group: "Inference", index: () => <DriftPages />, item: DriftPages },
  { path: "fleet", title: "Fleet", icon: "fleet", group: "Hardware", index: () => <FleetPages />, item: FleetPages },
  { path: "logs", title: "Logs", icon: "logs", group: "Telemetry", index: LogsPage },
  { path: "errors", title: "Errors", icon: "critical", group: "Telemetry", index: ErrorsPage },
  { path: "traces", title: "Traces", icon: "traces", group: "Telemetry", index: TracesPage, item: TracePage },
  { path: "explore", title: "Explore", icon: "explore", group: "Telemetry", index: ExplorePage },
  {
    path: "dashboards",
    title: "Dashboards",
    icon: "dashboards",
    group: "Telemetry",
    index: DashboardsPage,
    item: DashboardPage,
  },
  { path: "targets", title: "Targets", icon: "targets", group: "Server", index: TargetsPage },
  { path: "usage", title: "Usage", icon: "usage", group: "Server", index: UsagePage },
];

export function pageAt(path: string): { section?: Section; content: ReactNode } {
  const [first, ...rest] = path.slice(BASE.length + 1).split("/");
  const section = SECTIONS.find((candidate) => candidate.path === first);
  // A proxy may have decoded the slashes in an id.
  const id = decodeSegment(rest.join("/"));
  if (first === "findings" && id) return { section: SECTIONS[0], content: <FindingPage id={id} /> };
  if (section && !id) return { section, content: <section.index /> };
  if (section?.item) return { section, content: <section.item id={id} /> };
  return { content: <NotFound /> };
}
