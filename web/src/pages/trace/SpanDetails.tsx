// All that is known of one span: errors first, then logs, attributes, events and its resource.
import type { ReactNode } from "react";
import { api } from "../../api/product";
import type { LogRecord } from "../../api/types";
import { useQuery } from "../../api/useQuery";
import { Properties, Severity, Snippet, Swatch } from "../../components/bits";
import { Link } from "../../components/Link";
import { Notice, QueryError } from "../../components/states";
import { formatClock, timeRangeParams } from "../../lib/time";
import { formatSeconds, formatShare } from "../../lib/units";
import { urls } from "../../lib/urls";
import { type Attributes, type Span, type Trace } from "./trace";

const STACK_TRACE = "exception.stacktrace";
const MOST_LOGS = 200;
const POD_MARGIN_SECONDS = 900;

export function SpanDetails({ trace, span }: { trace: Trace; span: Span }) {
  const exceptions = span.events.filter((event) => event.name === "exception");
  const events = span.events.filter((event) => event.name !== "exception");
  const status = span.attributes.get("otel.status_description");
  const after = (at: number) => `${formatSeconds(at - span.start)} into the span`;

  return (
    <aside className="card span-details" aria-label="Span details" tabIndex={0}>
      <div className="stack tight">
        <h2>
          <Swatch color={span.color} /> {span.name}
        </h2>
        <p className="muted">
          <b>{formatSeconds(span.seconds)}</b>, {formatShare(span.seconds / trace.seconds)} of the trace, starting at{" "}
          {formatSeconds(span.start)}
        </p>
      </div>
      {span.failed && <Notice level="error">{status || "This span ended with an error."}</Notice>}
      {exceptions.map((event, index) => (
        <Part key={index} title="Exception" hint={after(event.at)}>
          <AttributeList attributes={event.attributes} />
        </Part>
      ))}
      <Logs key={span.id} trace={trace} span={span} />
      {span.attributes.size > 0 && (
        <Part title="Attributes">
          <AttributeList attributes={span.attributes} />
        </Part>
      )}
      {events.length > 0 && (
        <Part title="Events">
          {events.map((event, index) => (
            <div key={index} className="stack tight">
              <p>
                <b>{event.name}</b> <span className="faint">{after(event.at)}</span>
              </p>
              <AttributeList attributes={event.attributes} />
            </div>
          ))}
        </Part>
      )}
      {span.links.length > 0 && (
        <Part title="Links">
          {span.links.map(({ traceId, spanId }, index) => (
            <Link key={index} to={urls.trace(traceId, { span: spanId })}>
              <code>{traceId}</code>
            </Link>
          ))}
        </Part>
      )}
      <Part title="Resource" hint={<PodLink trace={trace} span={span} />}>
        <AttributeList attributes={new Map([["service.name", span.service], ...span.resource])} />
      </Part>
      <p className="faint">
        Span <code>{span.id}</code>
      </p>
    </aside>
  );
}

/** The pod that the span ran in, around the time of the trace. */
function PodLink({ trace, span: { resource } }: { trace: Trace; span: Span }) {
  const [namespace, name] = [resource.get("k8s.namespace.name"), resource.get("k8s.pod.name")];
  if (!namespace || !name) return null;
  const range = timeRangeParams([trace.start - POD_MARGIN_SECONDS, trace.start + trace.seconds + POD_MARGIN_SECONDS]);
  return <Link to={urls.pod({ namespace, name }, range)}>Open its pod</Link>;
}

function Part({ title, hint, children }: { title: string; hint?: ReactNode; children: ReactNode }) {
  return (
    <section className="span-part" aria-label={title}>
      <div className="row">
        <h3>{title}</h3> <span className="faint push">{hint}</span>
      </div>
      {children}
    </section>
  );
}

function AttributeList({ attributes }: { attributes: Attributes }) {
  const stack = attributes.get(STACK_TRACE);
  return (
    <>
      <Properties entries={[...attributes].filter(([name]) => name !== STACK_TRACE)} />
      {stack && <Snippet text={stack} label="the stack trace" />}
    </>
  );
}

/** The span's logs or, where it has none, the trace's: an error is often logged by a parent of the span that failed. */
function Logs({ trace, span }: { trace: Trace; span: Span }) {
  const params = { trace_id: trace.id, limit: MOST_LOGS };
  const options = { revision: String(trace.spans.length) };
  const own = useQuery(api.logs({ ...params, span_id: span.id }), options);
  const hasNone = own.data?.logs.length === 0;
  const others = useQuery(hasNone ? api.logs(params) : null, options);
  const query = hasNone ? others : own;
  const records = query.data?.logs ?? [];
  if (records.length === 0) return <QueryError query={query} />;
  return (
    <Part
      title={hasNone ? "Logs elsewhere in the trace" : "Logs"}
      hint={records.length === MOST_LOGS && `The latest ${MOST_LOGS}`}
    >
      <ol className="logs">
        {records.toReversed().map((record, index) => (
          <LogLine key={index} record={record} />
        ))}
      </ol>
    </Part>
  );
}

function LogLine({ record }: { record: LogRecord }) {
  return (
    <li>
      <details>
        <summary>
          <span className="faint">{formatClock(record.time)}</span>{" "}
          <Severity number={record.severity} text={record.severity_text} /> <code>{record.body}</code>
        </summary>
        <AttributeList attributes={new Map(Object.entries(record.attributes))} />
      </details>
    </li>
  );
}
