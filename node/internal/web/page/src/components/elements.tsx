// Small elements that several views share.

import { signal } from "@preact/signals";
import { type ComponentChildren, toChildArray } from "preact";
import { formatDuration, formatSentence } from "../format";
import { fleet, getMachineName } from "../node/fleet";
import type { QueryResult } from "../node/queries";
import type { State, TaskState } from "../node/types";
import { formatLink, returnToList, updateParams } from "../router";

interface Parent {
  children?: ComponentChildren;
}

const stateSymbols: Record<State | TaskState, string> = {
  waiting: "▲",
  failed: "!",
  blocked: "■",
  working: "●",
  idle: "○",
  dead: "✗",
  unreachable: "?",
  "handed-off": "→",
  ended: "·",
  released: "✓",
  running: "●",
  ready: "○",
  taken: "●",
  declined: "✗",
  done: "✓",
  cancelled: "·",
  withdrawn: "·",
};

const currentTime = signal(Date.now());
setInterval(() => {
  if (!document.hidden) currentTime.value = Date.now();
}, 1000);

export function Age({ time, suffix = "" }: { time: string; suffix?: string }) {
  return <time dateTime={time}>{formatDuration(currentTime.value - Date.parse(time)) + suffix}</time>;
}

export function Badge({ state }: { state: State | TaskState }) {
  return (
    <span class={`state ${state}`}>
      <i aria-hidden="true">{stateSymbols[state]}</i>
      {state}
    </span>
  );
}

/** A row of short values. It omits the empty ones. */
export function Facts({ items }: { items: ComponentChildren[] }) {
  return (
    <span class="facts">
      {toChildArray(items.filter(Boolean)).map((item, index) => (
        <span key={index}>{item}</span>
      ))}
    </span>
  );
}

export function Heading({ title, children }: Parent & { title: string }) {
  return (
    <header class="heading">
      <h1>{title}</h1>
      <div class="tools">{children}</div>
    </header>
  );
}

export function BackLink({ view, children }: Parent & { view: string }) {
  const followLink = (event: MouseEvent) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    returnToList(view);
  };
  return (
    <a class="back" href={formatLink(view)} onClick={followLink}>
      ← {children}
    </a>
  );
}

export function Card({ title, detail, children }: Parent & { title: string; detail?: ComponentChildren }) {
  return (
    <section class="card">
      <h2>
        <span>{title}</span>
        <small>{detail}</small>
      </h2>
      {children}
    </section>
  );
}

export function EmptyState({ title, children }: Parent & { title: string }) {
  return (
    <div class="empty">
      <strong>{title}</strong>
      <p>{children}</p>
    </div>
  );
}

export function Callout({ tone = "warn", children }: Parent & { tone?: "warn" | "bad" }) {
  return <p class={`callout ${tone}`}>{children}</p>;
}

export function Tile({ value, label, tone = "" }: { value: string | number; label: string; tone?: string }) {
  return (
    <div class={`tile ${value ? tone : ""}`}>
      <b>{value}</b>
      <span>{label}</span>
    </div>
  );
}

/** Renders the data of a query once it has loaded, or its error. */
export function Loaded<Data>({
  result,
  children,
}: {
  result: QueryResult<Data>;
  children(data: Data): ComponentChildren;
}) {
  if (result.error) return <Callout tone="bad">{formatSentence(result.error.message)}</Callout>;
  return result.data === undefined ? (
    <p class="loading" role="status" aria-busy="true">
      Loading…
    </p>
  ) : (
    children(result.data)
  );
}

/** A row of buttons, each of which gives the view's parameter called name one value. */
export function ParamSwitch({
  name,
  current,
  options,
}: {
  name: string;
  current: string;
  options: [value: string, label: string][];
}) {
  return (
    <span class="switch">
      {options.map(([value, label]) => (
        <button
          key={value}
          type="button"
          aria-pressed={value === current}
          onClick={() => updateParams({ [name]: value })}
        >
          {label}
        </button>
      ))}
    </span>
  );
}

/** The options of a select element, one for each cell that is not revoked. */
export function CellOptions({ emptyLabel }: { emptyLabel: string }) {
  const cells = fleet.value?.cells.filter((cell) => !cell.revoked);
  return (
    <>
      <option value="">{emptyLabel}</option>
      {cells?.map(({ cell }) => (
        <option key={cell} value={cell}>
          {getMachineName(cell)}
        </option>
      ))}
    </>
  );
}

export function Table({ titles, rows }: { titles: string[]; rows: { key: string; cells: ComponentChildren[] }[] }) {
  return (
    <div class="scroll">
      <table>
        <thead>
          <tr>
            {titles.map((title) => (
              <th key={title}>{title}</th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map(({ key, cells }) => (
            <tr key={key}>
              {titles.map((title, index) => (
                <td key={title}>{cells[index]}</td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

/** Opens url in another tab if it is a web or mail address. Otherwise it renders only the children. */
export function ExternalLink({ url, children }: Parent & { url: string }) {
  if (!/^(https?:\/\/|mailto:)/i.test(url)) return children;
  return (
    <a class="link" href={url} title={url} target="_blank" rel="noopener noreferrer">
      {children}
    </a>
  );
}
