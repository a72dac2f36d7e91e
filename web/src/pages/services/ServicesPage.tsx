// Every inference service with its health, the unwell first; and, in a second tab, the load tests.
import { use, type ReactNode } from "react";
import { LinkedRange, useRange, useRangeQuery } from "../../api/range";
import { serving, type Service } from "../../api/services";
import type { Finding, RunHealth } from "../../api/types";
import { Snippet } from "../../components/bits";
import { SearchBox } from "../../components/controls";
import { PageHeader, Tabs } from "../../components/layout";
import { Link } from "../../components/Link";
import { RangedPage } from "../../components/RangedPage";
import { Empty, QueryError } from "../../components/states";
import { Table, type Column } from "../../components/Table";
import { healthOrder } from "../../findings/finding";
import { HealthBadge } from "../../findings/HealthBadge";
import { useFindings } from "../../findings/useFindings";
import { matcher } from "../../lib/collections";
import { setParams, useParams } from "../../lib/router";
import { formatTime } from "../../lib/time";
import { plural } from "../../lib/units";
import { BASE, urls } from "../../lib/urls";
import { nameEngines } from "./engines";
import { signalColumn } from "./figures";
import { healthOf } from "./health";
import { LoadTests } from "./LoadTests";
import { hasFallenSilent, type SignalId } from "./signals";
import "./services.css";

const LIST = { id: "", title: "Services" };
const LOAD = { id: "load", title: "Load tests" };

export function ServicesPage() {
  const tab = useParams().get("tab") === LOAD.id ? LOAD : LIST;
  const tabs = (
    <Tabs label="Parts of services" tabs={[LIST, LOAD]} current={tab} urlOf={({ id }) => urls.services({ tab: id })} />
  );
  if (tab === LIST) return <ListPage tabs={tabs} />;
  return (
    <div className="page">
      <PageHeader title="Services" />
      {tabs}
      <LoadTests />
    </div>
  );
}

function ListPage({ tabs }: { tabs: ReactNode }) {
  const range = useRange();
  const query = useRangeQuery(range, serving.services(range));
  const findings = useFindings(range);
  return (
    <RangedPage title="Services" tabs={tabs} range={range} query={query}>
      {({ services, end }) => (
        <>
          <QueryError query={findings} />
          {services.length > 0 ? (
            <Services services={services} findings={findings.data?.findings} end={end} />
          ) : (
            <NoServices />
          )}
        </>
      )}
    </RangedPage>
  );
}

type Row = Service & { health: RunHealth | null; isSilent: boolean };

const figureColumn = (id: SignalId, minor = false): Column<Row> => ({ ...signalColumn<Row>(id, (row) => row), minor });

const COLUMNS: Column<Row>[] = [
  { id: "name", title: "Service", sortKey: (row) => row.name, cell: (row) => <ServiceName {...row} /> },
  {
    id: "health",
    title: "Health",
    wide: true,
    sortKey: (row) => healthOrder(row.health),
    cell: ({ health, isSilent, last_seen }) =>
      isSilent && !health?.severity ? (
        <span className="muted">Silent since {formatTime(last_seen)}</span>
      ) : (
        <HealthBadge health={health} />
      ),
  },
  figureColumn("requests_per_second"),
  figureColumn("error_ratio"),
  figureColumn("request_time"),
  figureColumn("first_token_time", true),
  figureColumn("output_tokens_per_second", true),
  figureColumn("kv_cache_usage_ratio", true),
  figureColumn("cache_hit_ratio", true),
];

function ServiceName({ name, engines, replicas }: Service) {
  return (
    <div className="two-lines">
      <Link className="row-link capped" title={name} to={urls.service(name, use(LinkedRange))}>
        {name}
      </Link>
      <small>
        {[nameEngines(engines), replicas && plural(Math.round(replicas), "replica")].filter(Boolean).join(" · ")}
      </small>
    </div>
  );
}

interface ListProps {
  services: Service[];
  findings?: Finding[];
  end: number;
}

export function ServicesTable({
  services,
  findings,
  end,
  ...paging
}: ListProps & { pageSize?: number; prefix?: string }) {
  const rows = services.map((service) => ({
    ...service,
    health: findings ? healthOf(service.name, findings) : null,
    isSilent: hasFallenSilent(service, end),
  }));
  return (
    <div className="figures-table">
      <Table
        label="Services"
        columns={COLUMNS}
        rows={rows}
        rowKey={(row) => row.name}
        defaultSort="health"
        {...paging}
      />
    </div>
  );
}

function Services({ services, ...judged }: ListProps) {
  const search = useParams().get("q") ?? "";
  const matches = matcher(search);
  const rows = services.filter(({ name, engines }) => matches(`${name} ${nameEngines(engines)}`));
  return (
    <>
      <div className="row">
        <SearchBox label="Search services" value={search} onChange={(q) => setParams({ q, page: null })} />
        <span className="faint push">
          {plural(rows.length, "service")}
          <span className="minor"> · Under a P95 are its bounds. A dash is a figure that is not reported</span>
        </span>
      </div>
      {rows.length > 0 ? <ServicesTable services={rows} {...judged} /> : <Empty title="No service matches" />}
    </>
  );
}

function NoServices() {
  return (
    <Empty title="No model service reported in this time range">
      <p>Scrape vLLM, SGLang, TGI, Triton or Ray Serve, and each model appears here:</p>
      <Snippet text="loopscope serve --scrape http://localhost:8000/metrics" label="the command that scrapes" />
      <p>
        Or send OpenTelemetry's <code>gen_ai.*</code> metrics, or your own{" "}
        <code>inference_request_duration_seconds</code>:
      </p>
      <Snippet text={`export OTEL_EXPORTER_OTLP_ENDPOINT=${location.origin}${BASE}`} label="the variable" />
      <p>What a Prometheus already scrapes serves as well, sent by remote write:</p>
      <Snippet text={`remote_write:\n  - url: ${location.origin}${BASE}/api/v1/write`} label="the configuration" />
    </Empty>
  );
}
