import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { groupByName } from "../collections";
import { Badge, EmptyState, Heading, Loaded, ParamSwitch } from "../components/elements";
import { formatClockTime, formatDay, formatTime, hourMs, minuteMs } from "../format";
import { callNode } from "../node/client";
import { getMachineName } from "../node/fleet";
import { useQuery } from "../node/queries";
import type { State, TimelineClaim } from "../node/types";
import { formatStoryLink, updateParams } from "../router";
import type { ViewProps } from "./props";

const liveStates: State[] = ["waiting", "failed", "blocked", "working", "idle"];
/** A lane shows its newest bars, one for each so many pixels of its width, until it is expanded. */
const laneWidthPerBarPx = 32;
const minBarWidthPx = 6;
const maxLabelWidthPx = 200;
/** An upper estimate of the average width of a label's characters, and the space around a label. */
const characterWidthPx = 6.6;
const labelPaddingPx = 14;
const minTickDistancePx = 64;
const tickLabelWidthPx = 44;

/** The time in which one cell held a claim. */
interface Bar {
  key: string;
  claim: TimelineClaim;
  cell: string;
  state: State;
  startMs: number;
  endMs: number;
}

/** Maps the period to the width of a lane. */
interface Scale {
  startMs: number;
  endMs: number;
  widthPx: number;
}

export function TimelineView({ params }: ViewProps) {
  const hours = Number(params.hours) || 24;
  const result = useQuery(`${hours}`, () => callNode("timeline", { hours }), {
    minIntervalMs: 1000,
    keepsPrevious: true,
  });
  return (
    <>
      <Heading title="Timeline">
        <ParamSwitch
          name="hours"
          current={`${hours}`}
          options={[
            ["1", "1 h"],
            ["6", "6 h"],
            ["24", "24 h"],
            ["168", "7 d"],
            ["720", "30 d"],
          ]}
        />
      </Heading>
      <Loaded result={result}>
        {(claims) =>
          claims.length === 0 ? (
            <EmptyState title="No claims in this period">Each session becomes a bar in its machine's lane.</EmptyState>
          ) : (
            <Lanes claims={claims} hours={hours} expandedLane={params.all} />
          )
        }
      </Loaded>
    </>
  );
}

function listBars(claim: TimelineClaim, nowMs: number): Bar[] {
  return claim.intervals.map(({ cell, started, ended }, index) => {
    const isCurrent = index === claim.intervals.length - 1;
    return {
      key: `${claim.claim} ${index}`,
      claim,
      cell,
      state: isCurrent ? claim.state : "handed-off",
      startMs: Date.parse(started),
      endMs: isCurrent && liveStates.includes(claim.state) ? nowMs : Date.parse(ended),
    };
  });
}

function convertToPixels({ startMs, endMs, widthPx }: Scale, timeMs: number): number {
  return Math.min(Math.max((timeMs - startMs) / (endMs - startMs), 0), 1) * widthPx;
}

/** Returns round local times that are at least minTickDistancePx apart. */
function listTicks({ startMs, endMs, widthPx }: Scale): { timeMs: number; label: string }[] {
  const minStepMs = (endMs - startMs) / Math.min(8, Math.max(2, widthPx / minTickDistancePx));
  const stepsMs = [10, 20, 60, 120, 240, 360, 720, 1440, 2880, 7200, 14_400].map((minutes) => minutes * minuteMs);
  const stepMs = stepsMs.find((candidate) => candidate >= minStepMs) ?? endMs - startMs;
  const offsetMs = new Date().getTimezoneOffset() * minuteMs;
  const ticks = [];
  for (let timeMs = Math.ceil((startMs - offsetMs) / stepMs) * stepMs + offsetMs; timeMs < endMs; timeMs += stepMs) {
    ticks.push({ timeMs, label: stepMs >= 24 * hourMs ? formatDay(timeMs) : formatClockTime(timeMs) });
  }
  return ticks;
}

/** Puts each bar in the first row that has room for it and its label. A label that does not fit in its bar is beside it. */
function packBars(bars: Bar[], scale: Scale) {
  const boxes = bars.map((bar) => {
    const barLeftPx = Math.min(convertToPixels(scale, bar.startMs), scale.widthPx - minBarWidthPx);
    const barWidthPx = Math.max(convertToPixels(scale, bar.endMs) - barLeftPx, minBarWidthPx);
    const labelWidthPx = Math.min(bar.claim.goal.length * characterWidthPx + labelPaddingPx, maxLabelWidthPx);
    const roomAfterPx = scale.widthPx - barLeftPx - barWidthPx;
    const box = { bar, barWidthPx, labelSide: "inside", leftPx: barLeftPx, widthPx: barWidthPx };
    if (barWidthPx >= Math.min(labelWidthPx, Math.max(barLeftPx, roomAfterPx))) return box;
    if (roomAfterPx >= Math.min(labelWidthPx, barLeftPx)) {
      return { ...box, labelSide: "after", widthPx: barWidthPx + Math.min(labelWidthPx, roomAfterPx) };
    }
    const leftPx = Math.max(barLeftPx - labelWidthPx, 0);
    return { ...box, labelSide: "before", leftPx, widthPx: barLeftPx + barWidthPx - leftPx };
  });
  const rowEndsPx: number[] = [];
  const placed = boxes
    .sort((a, b) => a.leftPx - b.leftPx)
    .map((box) => {
      const freeRow = rowEndsPx.findIndex((endPx) => endPx + 2 <= box.leftPx);
      const row = freeRow < 0 ? rowEndsPx.length : freeRow;
      rowEndsPx[row] = box.leftPx + box.widthPx;
      return { ...box, row };
    });
  return { placed, rowCount: rowEndsPx.length };
}

function Lanes({
  claims,
  hours,
  expandedLane,
}: {
  claims: TimelineClaim[];
  hours: number;
  expandedLane: string | undefined;
}) {
  const axisRef = useRef<HTMLDivElement>(null);
  const [widthPx, setWidthPx] = useState(0);
  useLayoutEffect(() => {
    const measureAxis = () => setWidthPx(axisRef.current?.clientWidth ?? 0);
    const observer = new ResizeObserver(measureAxis);
    if (axisRef.current) observer.observe(axisRef.current);
    measureAxis();
    return () => observer.disconnect();
  }, []);

  const endMs = Date.now();
  const scale = { startMs: endMs - hours * hourMs, endMs, widthPx };
  const ticks = listTicks(scale);
  const renderTicks = (hasLabels: boolean) =>
    ticks.map(({ timeMs, label }) => (
      <span key={timeMs} class="tick" style={{ left: `${convertToPixels(scale, timeMs)}px` }}>
        {hasLabels && convertToPixels(scale, timeMs) + tickLabelWidthPx <= widthPx && label}
      </span>
    ));
  const bars = claims
    .flatMap((claim) => listBars(claim, endMs))
    .filter((bar) => bar.endMs >= scale.startMs || bar.state === "unreachable");
  return (
    <>
      <div class="card timeline">
        <div class="lane axis">
          <b />
          <div class="track" ref={axisRef}>
            {renderTicks(true)}
          </div>
        </div>
        {widthPx > 0 &&
          groupByName(bars, (bar) => getMachineName(bar.cell, bar.claim.name)).map(([name, members]) => {
            const shown =
              name === expandedLane
                ? members
                : members.toSorted((a, b) => b.endMs - a.endMs).slice(0, Math.ceil(widthPx / laneWidthPerBarPx));
            const { placed, rowCount } = packBars(shown, scale);
            return (
              <div key={name} class="lane">
                <header>
                  <b>{name}</b>
                  {shown.length < members.length && (
                    <button type="button" class="text" onClick={() => updateParams({ all: name })}>
                      {members.length - shown.length} earlier
                    </button>
                  )}
                </header>
                <div class="track" style={{ "--rows": rowCount }}>
                  {renderTicks(false)}
                  {placed.map(({ bar, barWidthPx, labelSide, leftPx, widthPx, row }) => (
                    <a
                      key={bar.key}
                      class={`bar ${bar.state} ${labelSide}`}
                      href={formatStoryLink(bar.claim.claim)}
                      data-focus-key={bar.key}
                      title={`${bar.claim.goal}\n${bar.state}, ${formatTime(bar.startMs)} to ${formatTime(bar.endMs)}`}
                      style={{ left: `${leftPx}px`, width: `${widthPx}px`, "--row": row }}
                    >
                      <i style={{ width: `${barWidthPx}px` }} />
                      <span>{bar.claim.goal}</span>
                    </a>
                  ))}
                </div>
              </div>
            );
          })}
      </div>
      <p class="legend">
        {[...new Set(bars.map((bar) => bar.state))].sort().map((state) => (
          <Badge key={state} state={state} />
        ))}
      </p>
    </>
  );
}
