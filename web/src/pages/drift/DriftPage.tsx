// One model or service: its features by window, and the distributions of the chosen window over the reference's.
import { drift, type DriftHistory, type ReferenceInfo, type Watched } from "../../api/drift";
import { RANGE_PARAMS, useRange, useRangeQuery } from "../../api/range";
import { Facts, Section } from "../../components/layout";
import { Link } from "../../components/Link";
import { RangedPage } from "../../components/RangedPage";
import { Empty, Notice } from "../../components/states";
import { FindingList } from "../../findings/FindingList";
import { useFindings } from "../../findings/useFindings";
import { useParams } from "../../lib/router";
import { formatElapsed, formatTime, formatTimeSpan, type TimeRange } from "../../lib/time";
import { plural } from "../../lib/units";
import { keptParams, numberParam, urls } from "../../lib/urls";
import { Distributions } from "./Distributions";
import { FeatureMap } from "./FeatureMap";
import { USUAL_RANGE } from "./features";
import { FeatureTable } from "./FeatureTable";
import { ReferenceButton } from "./ReferenceForm";

export function DriftPage({ watched }: { watched: Watched }) {
  const [params, range] = [useParams(), useRange(USUAL_RANGE)];
  const query = useRangeQuery(range, drift.history(watched, range, numberParam(params, "at")));
  const kept = keptParams(params, RANGE_PARAMS);
  const { name } = watched;
  const isModel = watched.kind === "models";
  const parent = { title: "Drift", url: urls.driftList(kept) };
  const remedy = isModel && (
    <>
      Drift needs the features that a model is given, as in <code>POST /api/v1/models/{name}/features</code>.
    </>
  );
  return (
    <RangedPage
      noun={isModel ? "model" : "service"}
      remedy={remedy}
      title={name}
      parent={parent}
      range={range}
      query={query}
    >
      {(history) => (
        <>
          <div className="row drift-facts">
            <Facts
              entries={[
                [
                  "Reference",
                  isModel ? history.reference && describe(history.reference) : "The day before each window",
                ],
                ["Windows of", history.reference && formatElapsed(history.reference.window_seconds)],
                [
                  "See also",
                  <Link key="more" to={isModel ? urls.model(name, kept) : urls.service(name, kept)}>
                    {isModel ? "Quality" : "Service"}
                  </Link>,
                ],
              ]}
            />
            {isModel && <ReferenceButton model={name} history={history} range={range} onChange={query.reload} />}
          </div>
          {isModel && !history.reference && (
            <Notice level="info">This model has no reference, so its features are described and not scored.</Notice>
          )}
          <DriftFindings watched={watched} range={range} />
          <Windows history={history} noun={isModel ? "row" : "request"} />
        </>
      )}
    </RangedPage>
  );
}

function Windows({ history: { windows, chosen }, noun }: { history: DriftHistory; noun: string }) {
  if (!chosen) return <Empty title="No features came in this time range" />;
  const verdict =
    chosen.scored_columns > 0 && `, ${chosen.drifted_columns} of ${chosen.scored_columns} features drifted`;
  return (
    <>
      <Section title="Features by window" hint="Choose a window to see its distributions">
        <FeatureMap windows={windows} chosen={chosen.start} />
      </Section>
      <Section
        title={formatTimeSpan([chosen.start, chosen.end])}
        hint={plural(chosen.current_rows, noun) + (verdict || "")}
      >
        <Distributions features={chosen.columns} />
        <FeatureTable features={chosen.columns} />
      </Section>
    </>
  );
}

function DriftFindings({ watched, range }: { watched: Watched; range: TimeRange }) {
  const query = useFindings(range);
  const within = watched.kind === "models" ? "model" : "service";
  const findings = query.data?.findings.filter(
    ({ kind, subject }) => kind === "drift" && subject[within] === watched.name,
  );
  return findings?.length ? <FindingList findings={findings} onChange={query.reload} within={within} /> : null;
}

function describe({ origin, rows, registered }: ReferenceInfo): string {
  const source =
    origin.kind === "table"
      ? `a table, registered ${formatTime(registered)}`
      : formatTimeSpan([origin.start, origin.end]);
  return `${plural(rows, "row")} from ${source}`;
}
