// What needs attention, costliest first, over the services and the latest runs; or, on a new server, how to begin.
import { useEffect } from "react";
import { fleet } from "../../api/fleet";
import { api } from "../../api/product";
import { USUAL_RANGE } from "../../api/range";
import { serving } from "../../api/services";
import type { FindingList as Listing } from "../../api/types";
import { useQuery, type Query } from "../../api/useQuery";
import { Checkbox, Segmented } from "../../components/controls";
import { PageHeader, Section } from "../../components/layout";
import { Link } from "../../components/Link";
import { Loaded, Loading, Notice, QueryError } from "../../components/states";
import { TimeRangePicker } from "../../components/TimeRangePicker";
import { isFault } from "../../findings/finding";
import { AllClear, FindingList } from "../../findings/FindingList";
import { useFindings, WATCHED_RANGE } from "../../findings/useFindings";
import { navigate, setParams, useParams } from "../../lib/router";
import { timeRangeParam } from "../../lib/time";
import { formatCount, plural } from "../../lib/units";
import { choiceParam, urls } from "../../lib/urls";
import { GettingStarted } from "../runs/GettingStarted";
import { pollSeconds } from "../runs/RunsPage";
import { RunsTable } from "../runs/RunsTable";
import { ServicesTable } from "../services/ServicesPage";
import { AREAS, areasOf, type Area } from "./attention";
import { OtherBeginnings, Totals } from "./Overview";
import "./home.css";

const FINDINGS_SHOWN = 10;
const RUNS_SHOWN = 8;
const SERVICES_SHOWN = 5;
/** Reading a large fleet is costly, and finding none is not. */
const pollFor = (count: number | undefined) => (count ? 60 : 5);
/** An address with one of these asks for the table of runs. */
const RUNS_PARAMS = ["q", "state", "where", "select", "page"];

export function HomePage() {
  const params = useParams();
  const wantsRuns = RUNS_PARAMS.some((key) => params.has(key));
  useEffect(() => {
    if (wantsRuns) navigate(urls.runs() + location.search, { replace: true });
  }, [wantsRuns]);
  return !wantsRuns && <Home />;
}

function Home() {
  const range = timeRangeParam(useParams(), WATCHED_RANGE);
  const findings = useFindings(range);
  const runs = useQuery(api.runs(), { pollSeconds });
  const served = useQuery(serving.services(USUAL_RANGE), { pollSeconds: (list) => pollFor(list?.services.length) });
  const hardware = useQuery(fleet.gpus(USUAL_RANGE), { pollSeconds: (list) => pollFor(list?.gpus.length) });
  const [services, gpus] = [served.data?.services ?? [], hardware.data?.gpus ?? []];
  const isAnswered = [served, hardware].every(({ data, error }) => data ?? error);
  const hasNothingElse = !findings.data?.total && services.length + gpus.length === 0;
  return (
    <div className="page">
      <PageHeader title="Home">
        <TimeRangePicker value={range} />
      </PageHeader>
      <Loaded query={runs}>
        {(list) =>
          list.runs.length === 0 && hasNothingElse ? (
            isAnswered ? (
              <>
                <QueryError query={findings} />
                <GettingStarted />
                <OtherBeginnings />
              </>
            ) : (
              <Loading />
            )
          ) : (
            <>
              <Totals listing={findings.data} runs={list.runs} gpus={gpus} />
              <Attention query={findings} />
              {served.data && services.length > 0 && (
                <Section
                  title="Services"
                  hint="Figures of the last hour"
                  actions={<Link to={urls.services()}>All services</Link>}
                >
                  <ServicesTable
                    services={services}
                    findings={findings.data?.findings}
                    end={served.data.end}
                    pageSize={SERVICES_SHOWN}
                    prefix="services."
                  />
                </Section>
              )}
              {list.runs.length > 0 && (
                <Section title="Latest runs" actions={<Link to={urls.runs()}>All runs</Link>}>
                  <RunsTable runs={list.runs.slice(0, RUNS_SHOWN)} />
                </Section>
              )}
            </>
          )
        }
      </Loaded>
    </div>
  );
}

function Attention({ query }: { query: Query<Listing> }) {
  const params = useParams();
  const areas = Object.keys(AREAS) as Area[];
  const area = choiceParam(params, "about", areas);
  const onlyOpen = params.get("show") === "ongoing";
  const all = query.data?.findings ?? [];
  const within = (wanted: Area | null) =>
    all.filter((one) => (!onlyOpen || one.state === "open") && (!wanted || areasOf(one).includes(wanted)));
  const choices = areas
    .filter((name) => name === area || all.some((one) => areasOf(one).includes(name)))
    .map((name) => [name, `${AREAS[name]} ${formatCount(within(name).filter(isFault).length)}`] as const);
  const shown = within(area);
  const filters = (
    <div className="row">
      <Checkbox label="Only ongoing" checked={onlyOpen} onChange={(on) => setParams({ show: on ? "ongoing" : null })} />
      {(choices.length > 1 || area) && (
        <Segmented
          label="About"
          value={area ?? ""}
          choices={[["", "All"], ...choices]}
          onChange={(about) => setParams({ about })}
        />
      )}
    </div>
  );
  return (
    <Section title="Needs attention" hint="Costliest first" actions={all.length > 0 && filters}>
      <Loaded query={query} height={120}>
        {({ pending, total }) => (
          <>
            {pending > 0 && <Notice level="info">{plural(pending, "run is", "runs are")} still to be checked.</Notice>}
            {total > all.length && (
              <Notice level="info">
                These are the first {formatCount(all.length)} of {formatCount(total)} findings. Choose a shorter range.
              </Notice>
            )}
            {pending === 0 && !shown.some(isFault) && (
              <AllClear>
                <b>{all.some(isFault) ? "No fault matches these filters" : "Nothing needs attention in this range"}</b>
              </AllClear>
            )}
            <FindingList findings={shown} onChange={query.reload} shown={FINDINGS_SHOWN} />
          </>
        )}
      </Loaded>
    </Section>
  );
}
