import { useEffect, useMemo } from "preact/hooks";
import { groupByName } from "../collections";
import {
  Age,
  Badge,
  Callout,
  Card,
  EmptyState,
  Facts,
  Heading,
  ParamSwitch,
  Table,
  Tile,
} from "../components/elements";
import { formatDuration, shortenRepo } from "../format";
import { disambiguateName, getMachineName, refreshPage } from "../node/fleet";
import type { Board, Cell, Reservation, State, Work } from "../node/types";
import { formatLink, formatStoryLink, updateParams } from "../router";
import type { ViewProps } from "./props";

/** One crowded machine must not push the others off the screen. */
const maxCardRowCount = 25;
const maxReservationCount = 200;

export function BoardView({ fleet: { board, cells, hasReservations }, params }: ViewProps) {
  const { by = "machine", filter = "", all: expandedGroup } = params;
  const isByRepo = by === "repo";
  const matching = filter ? board.work.filter(createMatcher(filter)) : board.work;
  const waiting = matching.filter((work) => work.state === "waiting");
  const isInactive = (members: Work[]) =>
    members.every((work) => work.state === "unreachable" || work.state === "dead");
  const groups = groupByName(
    matching.filter((work) => work.state !== "waiting"),
    (work) => (isByRepo ? work.repo || "No repository" : getMachineName(work.cell, work.name)),
  ).sort(([, a], [, b]) => Number(isInactive(a)) - Number(isInactive(b)));
  const findPromptLink = (work: Work) => {
    const item = board.inbox?.find((candidate) => candidate.claim === work.claim);
    return item && formatLink("inbox", { id: item.id });
  };
  useEffect(() => {
    if (!hasReservations) void refreshPage();
  }, [hasReservations]);

  return (
    <>
      <Heading title="Board">
        <input
          type="search"
          placeholder="Filter"
          aria-label="Filter"
          value={filter}
          onInput={(event) => updateParams({ filter: event.currentTarget.value })}
        />
        <ParamSwitch
          name="by"
          current={by}
          options={[
            ["machine", "Machine"],
            ["repo", "Repository"],
          ]}
        />
      </Heading>
      <FleetTiles board={board} />
      <Warnings board={board} />
      {waiting.length > 0 && (
        <section class="card urgent">
          <h2>Waiting for you</h2>
          {waiting.map((work) => (
            <WorkRow key={work.claim} work={work} link={findPromptLink(work)} showsMachine showsRepo />
          ))}
        </section>
      )}
      <div class="cards">
        {groups.map(([name, members]) => {
          const shown = name === expandedGroup ? members : members.slice(0, maxCardRowCount);
          const cell = isByRepo ? undefined : cells.find((candidate) => candidate.cell === members[0]?.cell);
          return (
            <Card key={name} title={name} detail={cell && !cell.reachable ? <LastSeen cell={cell} /> : members.length}>
              {shown.map((work) => (
                <WorkRow key={work.claim} work={work} showsMachine={isByRepo} showsRepo={!isByRepo} />
              ))}
              {shown.length < members.length && (
                <button type="button" class="more" onClick={() => updateParams({ all: name })}>
                  {members.length - shown.length} more
                </button>
              )}
            </Card>
          );
        })}
      </div>
      {board.work.length === 0 && (
        <EmptyState title="No open work">
          A session appears here at its first prompt. <code>creatura setup</code> connects your agents.
        </EmptyState>
      )}
      {board.work.length > 0 && matching.length === 0 && <EmptyState title="Nothing matches the filter" />}
      {board.reservations && <Reservations reservations={board.reservations} />}
    </>
  );
}

function createMatcher(filter: string): (work: Work) => boolean {
  const words = filter.toLowerCase().split(/\s+/);
  return (work) => {
    const fields = [
      work.state,
      getMachineName(work.cell, work.name),
      work.repo,
      work.branch,
      work.goal,
      work.tool,
      work.worker,
    ];
    const text = fields.join(" ").toLowerCase();
    return words.every((word) => text.includes(word));
  };
}

export function FleetTiles({ board }: { board: Board }) {
  const countWork = (...states: State[]) => board.work.filter((work) => states.includes(work.state)).length;
  return (
    <div class="tiles">
      <Tile value={countWork("waiting")} label="waiting for you" tone="waiting" />
      <Tile value={countWork("working")} label="working" tone="working" />
      <Tile value={countWork("idle")} label="idle" />
      <Tile value={countWork("blocked", "failed", "dead")} label="blocked, failed or dead" tone="dead" />
      <Tile value={`${board.reachable}/${board.cells}`} label="machines online" />
    </div>
  );
}

export function LastSeen({ cell }: { cell: Cell }) {
  return cell.last_heard ? (
    <>
      last heard <Age time={cell.last_heard} suffix=" ago" />
    </>
  ) : (
    "not heard"
  );
}

function Warnings({ board }: { board: Board }) {
  return (
    <div>
      {board.caveats?.map((text) => (
        <Callout key={text}>{text}</Callout>
      ))}
      {board.warnings?.map(({ cell, name, time, text }) => (
        <Callout key={cell + time}>
          <b>
            {getMachineName(cell, name)}, <Age time={time} suffix=" ago" />:
          </b>{" "}
          {text}
        </Callout>
      ))}
      {board.work.flatMap((work) =>
        (work.overlaps ?? []).map(({ path, other, glob }) => (
          <Callout key={work.claim + path + other.author}>
            <b>Overlap:</b> {work.worker}@{getMachineName(work.cell, work.name)} has edited <code>{path}</code>, which{" "}
            {disambiguateName(other.author, other.cell)} has {glob ? "reserved" : "just edited"}.
          </Callout>
        )),
      )}
    </div>
  );
}

interface WorkRowProps {
  work: Work;
  link?: string | undefined;
  showsMachine: boolean;
  showsRepo: boolean;
}

export function formatSessionName(work: Work): string {
  return [work.tool, work.worker].filter(Boolean).join(" ");
}

/** Each update replaces every Work object, so a row is rendered again only if its values differ. */
export function WorkRow(props: WorkRowProps) {
  const machineName = getMachineName(props.work.cell, props.work.name);
  return useMemo(() => renderWorkRow(props, machineName), [JSON.stringify(props), machineName]);
}

function renderWorkRow({ work, link, showsMachine, showsRepo }: WorkRowProps, machineName: string) {
  return (
    <a class={`row ${work.state}`} href={link ?? formatStoryLink(work.claim)} data-focus-key={work.claim}>
      <span class="clipped" title={work.goal}>
        {work.goal}
        {work.reason && <em>: {work.reason}</em>}
      </span>
      <Age time={work.updated} />
      <Facts
        items={[
          <Badge key="state" state={work.state} />,
          showsMachine && machineName,
          showsRepo && shortenRepo(work.repo),
          work.branch,
          formatSessionName(work),
        ]}
      />
    </a>
  );
}

function Reservations({ reservations }: { reservations: Reservation[] }) {
  const rows = reservations.slice(0, maxReservationCount).map(({ id, repo, glob, holder, expires }) => ({
    key: id + glob,
    cells: [
      shortenRepo(repo),
      <code key="glob">{glob}</code>,
      disambiguateName(holder.author, holder.cell),
      formatDuration(Date.parse(expires) - Date.now()),
      holder.goal,
    ],
  }));
  return (
    <Card title="Reservations" detail={reservations.length}>
      <Table titles={["Repository", "Paths", "Holder", "Expires in", "Goal"]} rows={rows} />
      {rows.length < reservations.length && (
        <p class="faint pad">
          The first {rows.length} are shown. <code>creatura reservations</code> lists them all.
        </p>
      )}
    </Card>
  );
}
