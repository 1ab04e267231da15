// The page of a session, a claim, a task or a single entry.

import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { ColumnChart } from "../components/charts";
import { BackLink, Badge, Card, ExternalLink, Facts, Heading, Loaded, Table } from "../components/elements";
import { formatCompact, formatCost, formatSentence, formatTime, shortenID } from "../format";
import { callNode } from "../node/client";
import { getMachineName } from "../node/fleet";
import { useQuery } from "../node/queries";
import { type Entry, isPrompt, type SessionSummary, type Story, type Work } from "../node/types";
import { formatLink, formatStoryLink, readEntryState } from "../router";
import { formatSessionName, WorkRow } from "./BoardView";
import { FileRow } from "./FilesView";
import type { ViewProps } from "./props";
import { CancelButton, TaskDetails } from "./TasksView";
import { listTokenCounts, tokenSeriesNames, UsageTiles } from "./UsageView";

const reloadIntervalMs = 1000;
/** The node finds an entry that belongs to no claim or task by a scan, and such an entry rarely changes. */
const entryReloadIntervalMs = 60_000;
const recentTurnCount = 10;
const maxChartTurnCount = 100;

export function StoryView({ fleet, params: { id = "", entry } }: ViewProps) {
  const result = useQuery(id, () => callNode("show", { id }), {
    minIntervalMs: id === entry ? entryReloadIntervalMs : reloadIntervalMs,
  });
  const promptItem = fleet.board.inbox?.find(
    (item) => isPrompt(item) && result.data?.claims.some((work) => work.claim === item.claim),
  );
  return (
    <Loaded result={result}>
      {(story) => {
        const work = story.claims.at(-1);
        const title =
          story.task?.goal ??
          story.cell?.name ??
          work?.goal ??
          formatSentence(story.entries[0]?.kind ?? story.kind).slice(0, -1);
        return (
          <>
            <BackLink view={story.task ? "tasks" : "board"}>{story.task ? "Tasks" : "Board"}</BackLink>
            <Heading title={title}>
              {promptItem && (
                <a class="button primary" href={formatLink("inbox", { id: promptItem.id })}>
                  See what it asks
                </a>
              )}
              {!story.task && work?.task && (
                <a class="button" href={formatStoryLink(work.task)}>
                  Task
                </a>
              )}
              {story.task && <CancelButton task={story.task} />}
            </Heading>
            {story.task && <TaskDetails task={story.task} />}
            {work && !story.task && <WorkFacts work={work} />}
            <StoryContent story={story} highlightedID={entry} />
          </>
        );
      }}
    </Loaded>
  );
}

function WorkFacts({ work }: { work: Work }) {
  return (
    <div class="summary">
      <Facts
        items={[
          <Badge key="state" state={work.state} />,
          getMachineName(work.cell, work.name),
          work.repo,
          work.branch,
          formatSessionName(work),
          work.model,
          <code key="id">{shortenID(work.claim)}</code>,
        ]}
      />
      {(work.reason || work.activity) && <p class="prose">{work.reason || work.activity}</p>}
    </div>
  );
}

function StoryContent({ story, highlightedID }: { story: Story; highlightedID: string | undefined }) {
  const sessions = story.sessions.filter(
    (session) => session.turns > 0 || session.files.length + session.commits.length > 0,
  );
  const recentPaths = story.claims.at(-1)?.files ?? [];
  const showsClaims = story.claims.length > (story.task ? 0 : 1);
  return (
    <>
      {sessions.map((session) => (
        <UsageTiles key={session.session} totals={session} />
      ))}
      <div class="split">
        <div class="stack">
          {sessions.map((session) => (
            <Turns key={session.session} session={session} />
          ))}
          {story.entries.length > 0 && <History story={story} highlightedID={highlightedID} />}
        </div>
        <div class="stack">
          {showsClaims && (
            <Card title="Claims">
              {story.claims.map((work) => (
                <WorkRow key={work.claim} work={work} showsMachine showsRepo={false} />
              ))}
            </Card>
          )}
          {sessions.map((session) => (
            <SessionOutput key={session.session} session={session} />
          ))}
          {recentPaths.length > 0 && (
            <Card title="Recently edited">
              <ul class="lines">
                {recentPaths.map((path) => (
                  <li key={path}>
                    <code>{path}</code>
                  </li>
                ))}
              </ul>
            </Card>
          )}
          {story.files.length > 0 && (
            <Card title="Shared files">
              {story.files.map((file) => (
                <FileRow key={file.id} file={file} />
              ))}
            </Card>
          )}
        </div>
      </div>
    </>
  );
}

function Turns({ session }: { session: SessionSummary }) {
  const key = `${session.session} ${session.turns} ${session.input_tokens} ${session.output_tokens}`;
  const { data: turns = [] } = useQuery(key, () => callNode("usage.turns", { session: session.session }), {
    minIntervalMs: entryReloadIntervalMs,
    keepsPrevious: true,
  });
  const [showsAll, setShowsAll] = useState(false);
  if (turns.length === 0) return null;
  const columns = turns.map((turn, index) => ({ label: `Turn ${index + 1}`, values: listTokenCounts(turn) }));
  const rows = turns.map((turn, index) => ({
    key: `${index}`,
    cells: [
      index + 1,
      formatCost(turn),
      ...listTokenCounts(turn).map(formatCompact),
      turn.calls,
      turn.models.join(", "),
      formatTime(turn.time),
    ],
  }));
  const shownRows = showsAll ? rows : rows.slice(-recentTurnCount);
  return (
    <>
      {turns.length > 2 && (
        <ColumnChart
          title="Tokens by turn"
          columns={columns.slice(-maxChartTurnCount)}
          seriesNames={tokenSeriesNames}
        />
      )}
      <Card title="Turns" detail={turns.length}>
        {shownRows.length < rows.length && (
          <button type="button" class="more" onClick={() => setShowsAll(true)}>
            {rows.length - shownRows.length} earlier
          </button>
        )}
        <Table titles={["Turn", "Cost", "Input", "Cached", "Output", "Calls", "Model", "Time"]} rows={shownRows} />
      </Card>
    </>
  );
}

function SessionOutput({ session: { files, commits, pull_requests: pullRequests } }: { session: SessionSummary }) {
  return (
    <>
      {commits.length + pullRequests.length > 0 && (
        <Card title="Commits" detail={commits.length}>
          <ul class="lines">
            {commits.map(({ id, subject }) => (
              <li key={id}>
                <span>{subject}</span>
                <code class="faint">{id.slice(0, 7)}</code>
              </li>
            ))}
            {pullRequests.map((url) => (
              <li key={url}>
                <ExternalLink url={url}>{url}</ExternalLink>
              </li>
            ))}
          </ul>
        </Card>
      )}
      {files.length > 0 && (
        <Card title="Changed files" detail={files.length}>
          <ul class="lines">
            {files.map(({ path, added, removed }) => (
              <li key={path}>
                <code>{path}</code>
                <span>
                  <ins>+{added}</ins> <del>−{removed}</del>
                </span>
              </li>
            ))}
          </ul>
        </Card>
      )}
    </>
  );
}

/** Returns the whole text of an entry, of which its summary may have only the first line. */
function getEntryText({ kind, body, summary }: Entry): string {
  return body.evidence || body.reason || body.row || (kind !== "resume" && (body.text || body.goal)) || summary;
}

function History({ story, highlightedID }: { story: Story; highlightedID: string | undefined }) {
  const listRef = useRef<HTMLOListElement>(null);
  useLayoutEffect(() => {
    if (readEntryState("scroll") === undefined)
      listRef.current?.querySelector(".highlighted")?.scrollIntoView({ block: "center" });
  }, []);
  return (
    <Card title="History">
      {story.earlier && (
        <p class="faint pad">
          {story.earlier} earlier: <code>creatura cell ledger --path {shortenID(story.claims[0]?.claim ?? "")}</code>
        </p>
      )}
      <ol class="steps" ref={listRef}>
        {story.entries.map((entry) => (
          <li key={entry.id} class={`${entry.kind} ${entry.id === highlightedID ? "highlighted" : ""}`}>
            <Facts
              items={[
                <b key="kind">{entry.kind}</b>,
                getMachineName(entry.cell, entry.name),
                entry.time && formatTime(entry.time),
                entry.displaced && "displaced",
              ]}
            />
            <p class="prose">{getEntryText(entry)}</p>
          </li>
        ))}
      </ol>
    </Card>
  );
}
