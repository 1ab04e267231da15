import { h } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { CellOptions, EmptyState, Facts, Heading, Loaded } from "../components/elements";
import { dayMs, formatTime, shortenRepo } from "../format";
import { callNode } from "../node/client";
import { getMachineName } from "../node/fleet";
import { useQuery } from "../node/queries";
import type { Hit } from "../node/types";
import { formatPreview } from "../preview";
import { formatLink, formatStoryLink, type Params, updateParams } from "../router";
import type { ViewProps } from "./props";

const searchKinds = [
  "claim",
  "goal",
  "progress",
  "output",
  "handoff",
  "release",
  "warning",
  "task",
  "decline",
  "withdraw",
  "note",
  "message",
  "file",
];
const maxHitCount = 100;

async function loadHits({ text = "", kind, cell, repo, days }: Params): Promise<Hit[] | null> {
  if (!text.trim()) return null;
  const since = days ? new Date(Date.now() - Number(days) * dayMs) : undefined;
  return callNode("search", { text, kind, cell, repo, since, limit: maxHitCount });
}

function formatHitLink(hit: Hit): string {
  switch (hit.kind) {
    case "message":
      return formatLink("channels", { ref: hit.ref, message: hit.id });
    case "note":
      return formatLink("notes", { ref: hit.ref });
    case "file":
      return formatLink("files", { id: hit.id });
    case "claim":
    case "task":
      return formatStoryLink(hit.id);
    default:
      return formatStoryLink(hit.claim ?? hit.id, hit.id);
  }
}

function formatExcerpt({ kind, excerpt }: Hit): string {
  return kind === "message" || kind === "note" ? formatPreview(excerpt) : excerpt;
}

export function SearchView({ params }: ViewProps) {
  const result = useQuery(JSON.stringify(params), () => loadHits(params), { minIntervalMs: 1000, keepsPrevious: true });
  const textRef = useRef<HTMLInputElement>(null);
  useLayoutEffect(() => {
    if (!params.text) textRef.current?.focus();
  }, []);
  const bindParam = (name: string, label: string) => ({
    value: params[name] ?? "",
    "aria-label": label,
    onInput: (event: Event) => updateParams({ [name]: (event.currentTarget as HTMLInputElement).value }),
  });
  return (
    <>
      <Heading title="Search" />
      <search class="inline">
        <input
          class="wide"
          ref={textRef}
          placeholder="Goals, progress, notes, messages, file names"
          autocomplete="off"
          {...bindParam("text", "Text")}
        />
        <input placeholder="Repository" autocomplete="off" {...bindParam("repo", "Repository")} />
        <select {...bindParam("cell", "Machine")}>
          <CellOptions emptyLabel="Any machine" />
        </select>
        <select {...bindParam("kind", "Kind")}>
          <option value="">Any kind</option>
          {searchKinds.map((kind) => (
            <option key={kind}>{kind}</option>
          ))}
        </select>
        <select {...bindParam("days", "Time")}>
          <option value="">Any time</option>
          <option value="1">Last day</option>
          <option value="7">Last week</option>
          <option value="30">Last month</option>
        </select>
      </search>
      <Loaded result={result}>{(hits) => <Hits hits={hits} query={params.text ?? ""} />}</Loaded>
    </>
  );
}

function Hits({ hits, query }: { hits: Hit[] | null; query: string }) {
  if (!hits)
    return (
      <EmptyState title="Search everything that this cell can read">
        A result contains every word of the query.
      </EmptyState>
    );
  if (hits.length === 0) return <EmptyState title="Nothing was found" />;
  const words = query.split(/\s+/).filter(Boolean);
  const wordPattern = new RegExp(`(${words.map((word) => RegExp.escape(word)).join("|") || "$^"})`, "i");
  return (
    <>
      <div class="card">
        {hits.map((hit) => (
          <a key={hit.id} class="row" href={formatHitLink(hit)} data-focus-key={hit.id}>
            <span class="clipped">
              {formatExcerpt(hit)
                .split(wordPattern)
                .map((part, index) => (index % 2 ? h("mark", null, part) : part))}
            </span>
            <time>{formatTime(hit.time)}</time>
            <Facts
              items={[
                <b key="kind">{hit.kind}</b>,
                getMachineName(hit.cell, hit.name),
                hit.ref || shortenRepo(hit.repo),
              ]}
            />
          </a>
        ))}
      </div>
      {hits.length === maxHitCount && (
        <p class="faint">These are the newest {maxHitCount}. More words or a filter narrow the search.</p>
      )}
    </>
  );
}
