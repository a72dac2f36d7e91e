// The alerts that are pending or firing, from rules and from findings.
import { alerting, type Alert } from "../../api/alerts";
import { useQuery } from "../../api/useQuery";
import { Ago, Badge, Pairs } from "../../components/bits";
import { SearchBox } from "../../components/controls";
import { Link } from "../../components/Link";
import { Empty, Loaded } from "../../components/states";
import { Table, type Column } from "../../components/Table";
import { Prose } from "../../findings/Prose";
import { matcher } from "../../lib/collections";
import { useNow } from "../../lib/hooks";
import { setParams, useParams } from "../../lib/router";
import { BASE, urls } from "../../lib/urls";
import { matchersFor } from "./expressions";
import { gravestFirst, stateOf } from "./order";
import { SilenceButton } from "./SilenceButton";
import { StateBadge, stateOrder } from "./StateBadge";

const startOf = (alert: Alert) => Date.parse(alert.activeAt) / 1000;

export function ActiveTab() {
  const query = useQuery(alerting.alerts(), { pollSeconds: 5 });
  const now = useNow(5);
  const search = useParams().get("q") ?? "";
  const matches = matcher(search);
  const columns: Column<Alert>[] = [
    {
      id: "state",
      title: "State",
      sortKey: (alert) => stateOrder(stateOf(alert)),
      cell: (alert) => <StateBadge state={stateOf(alert)} />,
    },
    { id: "alert", title: "Alert", wide: true, sortKey: ({ labels }) => labels.alertname ?? "", cell: describe },
    {
      id: "since",
      title: "Began",
      numeric: true,
      sortKey: startOf,
      cell: (alert) => <Ago time={startOf(alert)} now={now} />,
    },
    {
      id: "silence",
      title: "Action",
      cell: ({ labels }) => <SilenceButton title="Silence" matchers={matchersFor(labels)} onChange={query.reload} />,
    },
  ];

  return (
    <Loaded query={query}>
      {(alerts) => {
        if (alerts.length === 0) return <AllQuiet />;
        const rows = gravestFirst(alerts).filter(({ labels, annotations }) =>
          matches([matchersFor(labels), ...Object.values(annotations)].join(" ")),
        );
        return (
          <div className="stack alert-list">
            <div className="row">
              <SearchBox label="Search alerts" value={search} onChange={(q) => setParams({ q })} />
            </div>
            {rows.length > 0 ? (
              <Table
                label="Active alerts"
                defaultSort="state"
                pageSize={50}
                columns={columns}
                rows={rows}
                rowKey={(alert) => matchersFor(alert.labels)}
              />
            ) : (
              <Empty title="No alert matches" />
            )}
          </div>
        );
      }}
    </Loaded>
  );
}

function describe({ labels: { alertname, severity, ...all }, annotations, link }: Alert) {
  const { summary, description, ...more } = annotations;
  // A finding's id tells a reader nothing, and the link leads to it.
  const labels = Object.fromEntries(Object.entries(all).filter(([name]) => name !== "finding"));
  return (
    <div className="stack tight alert-text">
      <div className="row">
        <Link to={BASE + link} title="See the evidence">
          <strong>{alertname}</strong>
        </Link>
        {severity && <Badge tone={severity === "critical" ? "bad" : "neutral"}>{severity}</Badge>}
        <Pairs labels={labels} />
      </div>
      {summary && (
        <p>
          <Prose text={summary} />
        </p>
      )}
      {description && (
        <p className="muted">
          <Prose text={description} />
        </p>
      )}
      {Object.entries(more).map(([name, text]) => (
        <p key={name} className="muted">
          {name}: <Prose text={text} />
        </p>
      ))}
    </div>
  );
}

function AllQuiet() {
  return (
    <Empty title="Nothing is firing">
      <p>
        Findings become alerts by themselves. For one of your own, chart a metric in{" "}
        <Link to={urls.explore()}>Explore</Link> and choose Alert.
      </p>
    </Empty>
  );
}
