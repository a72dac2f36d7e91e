// One dashboard, with its variables and time range, to look at or to edit.
import { useMemo, useState } from "react";
import { dashboards, type Dashboard, type Saved } from "../../api/dashboards";
import { useQuery } from "../../api/useQuery";
import { Badge } from "../../components/bits";
import { PageHeader } from "../../components/layout";
import { Link } from "../../components/Link";
import { Empty, Loaded } from "../../components/states";
import { TimeRangePicker } from "../../components/TimeRangePicker";
import { clamp } from "../../lib/collections";
import { useVisibleInterval } from "../../lib/hooks";
import { useParams } from "../../lib/router";
import { timeRangeParam } from "../../lib/time";
import { urls } from "../../lib/urls";
import { EditActions, ViewActions } from "./actions";
import { Tool, type Editing } from "./arranging";
import { setDraft, useDashboardDraft } from "./drafts";
import { Drawer } from "./fields";
import { BLANK_SECTION, keyOf, panelsOf, replacePanel, withKeys } from "./model";
import type { View } from "./PanelCard";
import { PanelForm } from "./PanelForm";
import { LeftOut, SectionView } from "./SectionView";
import { SettingsForm } from "./SettingsForm";
import { VariableBar } from "./VariableBar";
import { lengthOf, repeats, resolveVariables, scopeOf } from "./variables";
import "./dashboards.css";

export function DashboardPage({ id }: { id: string }) {
  const query = useQuery(dashboards.get(id));
  return (
    <div className="page">
      {!query.data && <PageHeader title={id} parent={PARENT} />}
      {!query.data && query.error?.status === 404 ? (
        <Empty title="There is no dashboard with this id">
          <Link to={PARENT.url}>See all dashboards</Link>
        </Empty>
      ) : (
        <Loaded query={query}>{(saved) => <Opened key={saved.id} first={saved} />}</Loaded>
      )}
    </div>
  );
}

const PARENT = { title: "Dashboards", url: urls.dashboards() };

function Opened({ first }: { first: Saved }) {
  const [saved, setSaved] = useState(() => ({ ...first, dashboard: withKeys(first.dashboard) }));
  const draft = useDashboardDraft(saved.id);
  const { dashboard } = draft ?? saved;
  const [form, setForm] = useState<number | "settings" | null>(null);

  const params = useParams();
  const range = timeRangeParam(params, dashboard.range);
  const [refreshes, setRefreshes] = useState(0);
  const refresh = () => setRefreshes((count) => count + 1);
  // A range that ends now is asked for again, and the less often the longer it is.
  useVisibleInterval(refresh, typeof range === "string" ? clamp(lengthOf(range) / 120, 10, 600) : null);
  const revision = String(refreshes);
  const named = dashboard.variables.filter((variable) => variable.name);
  const variables = useQuery(resolveVariables(named, params, range), { revision });
  const scope = useMemo(() => scopeOf(variables.data ?? []), [variables.data]);

  const change = (changed: Dashboard) => draft && setDraft(saved.id, { ...draft, dashboard: changed });
  const editing = draft && { dashboard, change, selected: typeof form === "number" ? form : null, select: setForm };
  const selected = panelsOf(dashboard).find((panel) => keyOf(panel) === form);

  function finish(kept?: Saved) {
    if (kept) setSaved(kept);
    setDraft(saved.id, null);
    setForm(null);
  }

  return (
    <>
      <PageHeader title={dashboard.title} parent={PARENT} badge={draft && <Badge tone="accent">Editing</Badge>}>
        <TimeRangePicker value={range} />
        <Tool icon="refresh" label="Refresh now" onClick={refresh} />
        {draft ? (
          <EditActions draft={draft} onSettings={() => setForm("settings")} onFinish={finish} />
        ) : (
          <ViewActions saved={saved} />
        )}
      </PageHeader>
      {dashboard.description && <p className="muted panel-text">{dashboard.description}</p>}
      <div className={`dashboard ${draft ? "editing" : ""}`}>
        <div className="stack">
          <Loaded query={variables}>
            {(resolved) => (
              <>
                <VariableBar resolved={resolved} />
                <Sections dashboard={dashboard} view={{ scope, range, revision }} editing={editing} />
              </>
            )}
          </Loaded>
        </div>
        {draft && form === "settings" && (
          <Drawer title="Dashboard settings" onClose={() => setForm(null)}>
            <SettingsForm dashboard={dashboard} onChange={change} />
          </Drawer>
        )}
        {draft && selected && (
          <Drawer key={keyOf(selected)} title="Panel" onClose={() => setForm(null)}>
            <PanelForm
              panel={selected}
              variables={named}
              onChange={(fields) => change(replacePanel(dashboard, keyOf(selected), { ...selected, ...fields }))}
            />
          </Drawer>
        )}
      </div>
    </>
  );
}

function Sections({ dashboard, view, editing }: { dashboard: Dashboard; view: View; editing?: Editing }) {
  const sections = dashboard.sections.length > 0 ? dashboard.sections : [BLANK_SECTION];
  // A dashboard that is folded throughout would open on nothing.
  const opened = sections.every((section) => section.collapsed)
    ? sections.find((section) => section.panels.some((panel) => panel.kind !== "unsupported"))
    : undefined;
  const addSection = () =>
    editing?.change({ ...dashboard, sections: [...sections, { ...BLANK_SECTION, title: "New section" }] });

  return (
    <>
      {sections.flatMap((section, index) =>
        repeats(view.scope, section.repeat)
          .slice(0, editing ? 1 : undefined)
          .map(({ key, scope, left }) => (
            <div key={`${index} ${key}`}>
              <SectionView
                {...{ section, index, editing }}
                view={{ ...view, scope }}
                open={!section.collapsed || section === opened}
              />
              <LeftOut count={left} />
            </div>
          )),
      )}
      {panelsOf(dashboard).length === 0 && (
        <Empty title="No panels yet">
          <p>{editing ? "Add a panel above" : "Choose Edit to add a panel"}, or add a chart from the explorer.</p>
        </Empty>
      )}
      {editing && (
        <div className="row">
          <button className="button" onClick={addSection}>
            Add a section
          </button>
        </div>
      )}
    </>
  );
}
