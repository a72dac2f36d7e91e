// A run's wall time, split into productive work and each kind of loss.
import type { Goodput, TimeUse } from "../api/types";
import { Figure } from "../charts/Figure";
import { ShareBar } from "../components/ShareBar";
import type { Color } from "../lib/colors";
import { formatGpuHours, formatSeconds, formatShare } from "../lib/units";

const USES: Record<TimeUse, { title: string; color: Color; hint: string }> = {
  productive: { title: "Productive", color: "--series-2", hint: "Steps that were kept" },
  startup: { title: "Start-up", color: "--series-9", hint: "From a start to its first step" },
  data_loading: { title: "Data loading", color: "--series-1", hint: "Waiting for input" },
  checkpoint_save: { title: "Saving", color: "--series-4", hint: "Writing checkpoints" },
  checkpoint_restore: { title: "Restoring", color: "--series-8", hint: "Reading checkpoints" },
  evaluation: { title: "Evaluation", color: "--series-5", hint: "Evaluating, with training paused" },
  stall: { title: "Stalls", color: "--series-6", hint: "Alive, but making no progress" },
  downtime: { title: "Downtime", color: "--bad", hint: "Between one attempt and the next" },
  redone: { title: "Redone steps", color: "--series-3", hint: "Steps that a restart threw away" },
  other: { title: "Other", color: "--series-rest", hint: "Regular pauses with no name, and time after the last step" },
};

const NOTABLE_UNNAMED_SECONDS = 10;
const NOTABLE_UNNAMED_SHARE = 0.1;

/** `isWholeRun` says so, for when the charts around it are zoomed. */
export function GoodputBar({ data, isWholeRun }: { data: Goodput; isWholeRun: boolean }) {
  const { wall_seconds: wall, gpus } = data;
  const goodput = data.goodput ?? 0;
  const parts = data.parts
    .filter(({ seconds }) => seconds > 0)
    .map(({ name, seconds }) => ({ ...USES[name], share: seconds / wall, detail: formatSeconds(seconds) }));
  const unnamed = data.parts.find(({ name }) => name === "other")?.seconds ?? 0;
  const lostHours = ((gpus ?? 0) * wall * (1 - goodput)) / 3600;
  return (
    <Figure
      title={isWholeRun ? "Goodput of the whole run" : "Goodput"}
      hint="The share of wall time spent on steps that were kept"
      summary={
        <span className="muted">
          <strong>{formatShare(goodput)}</strong> of {formatSeconds(wall)}
          {lostHours >= 0.1 && `; the rest took ${formatGpuHours(lostHours)} GPU hours`}
        </span>
      }
    >
      <ShareBar label="Wall time by use" parts={parts} />
      {unnamed >= NOTABLE_UNNAMED_SECONDS && unnamed >= NOTABLE_UNNAMED_SHARE * wall && (
        <small className="muted">
          “Other” is regular pauses that nothing timed, and the time after the last step. Time evaluations and saves as
          phases to name them.
        </small>
      )}
    </Figure>
  );
}
