// One model: its findings, its versions side by side, their quality over time, and where one of them goes wrong.
import { quality, type ModelDetail } from "../../api/models";
import { RANGE_PARAMS, useRange, useRangeQuery } from "../../api/range";
import type { Marker } from "../../charts/surface";
import { Segmented, Select } from "../../components/controls";
import { Section } from "../../components/layout";
import { Link } from "../../components/Link";
import { RangedPage } from "../../components/RangedPage";
import { Empty, Notice } from "../../components/states";
import { setTimeRange } from "../../components/TimeRangePicker";
import { findingMarkers } from "../../findings/markers";
import { SubjectFindings } from "../../findings/SubjectFindings";
import { useFindings, WATCHED_RANGE } from "../../findings/useFindings";
import { setParams, useParams } from "../../lib/router";
import { timeRangeParams, type TimeRange } from "../../lib/time";
import { choiceParam, keptParams, urls } from "../../lib/urls";
import { figuresOf } from "../../metrics/quality";
import { ClassesSection } from "./ClassesSection";
import { QualityCharts } from "./QualityCharts";
import { VersionsTable } from "./VersionsTable";
import "./models.css";

const LONG_RANGE = "30d";
const AVERAGES = [
  ["macro", "Macro"],
  ["weighted", "Weighted"],
] as const;

export function ModelPage({ id: name }: { id: string }) {
  const params = useParams();
  const range = useRange(WATCHED_RANGE);
  const query = useRangeQuery(range, quality.model(name, range, { baseline: params.get("baseline") }));
  const findings = useFindings(range);
  const parent = { title: "Models", url: urls.models(keptParams(params, RANGE_PARAMS)) };
  const toDrift = <Link to={urls.drift("models", name, timeRangeParams(range))}>Drift of its inputs</Link>;
  const own = findings.data?.findings.filter(({ subject }) => subject.model === name) ?? [];
  // A model that only sends features has no predictions, and may have findings all the same.
  const isUnknown = query.error?.status === 404;
  const shown = isUnknown
    ? { ...query, error: undefined, data: { name, task: "classification" as const, versions: [] } }
    : query;
  return (
    <RangedPage<ModelDetail> title={name} parent={parent} badge={toDrift} range={range} query={shown}>
      {(model) => (
        <>
          <SubjectFindings query={findings} within="model" isAbout={(subject) => subject.model === name} />
          {model.versions.length > 0 ? (
            <Quality model={model} markers={findingMarkers(own, "time")} />
          ) : (
            <NoPredictions range={range} />
          )}
        </>
      )}
    </RangedPage>
  );
}

function Quality({ model, markers }: { model: ModelDetail; markers: Marker[] }) {
  const params = useParams();
  const average = choiceParam(params, "average", ["macro", "weighted"] as const) ?? "macro";
  const figures = figuresOf(model.task, average);
  const named = model.versions.map(({ version }) => version).filter(Boolean);
  const controls = (
    <div className="row">
      {model.versions.length > 1 && (
        <Select
          label="Compare with"
          value={params.get("baseline") ?? ""}
          choices={[["", "Against the version before"], ...named.map((name) => [name, `Against ${name}`] as const)]}
          onChange={(baseline) => setParams({ baseline })}
        />
      )}
      {model.task === "classification" && (
        <Segmented
          label="Average over classes"
          value={average}
          choices={AVERAGES}
          onChange={(choice) => setParams({ average: choice })}
        />
      )}
    </div>
  );
  return (
    <>
      {model.threshold !== undefined && (
        <Notice level="info">
          The predictions look like probabilities: from {model.threshold} up, they count as the class 1. For another
          threshold, send the classes themselves. For MAE and RMSE, give the task “regression”.
        </Notice>
      )}
      <Section
        title="Versions"
        hint={`Under ${model.task === "regression" ? "MAE" : "accuracy"} is its 95% interval`}
        actions={controls}
      >
        <VersionsTable model={model} figures={figures} />
      </Section>
      <Section title="Over time" hint="By the time of the prediction, whenever its label came">
        <QualityCharts model={model} figures={figures} markers={markers} />
      </Section>
      <ClassesSection versions={model.versions} />
    </>
  );
}

function NoPredictions({ range }: { range: TimeRange }) {
  return (
    <Empty title="This model sent no prediction in this time range">
      {range !== LONG_RANGE && (
        <button className="button" onClick={() => setTimeRange(LONG_RANGE)}>
          Look over the last 30 days
        </button>
      )}
    </Empty>
  );
}
