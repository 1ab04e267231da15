import { groupByName, sumBy } from "../collections";
import { ColumnChart } from "../components/charts";
import { EmptyState, Heading, Loaded, ParamSwitch, Table, Tile } from "../components/elements";
import { formatClockTime, formatCompact, formatDay, hourMs } from "../format";
import { callNode } from "../node/client";
import { useQuery } from "../node/queries";
import type { CellActivity } from "../node/types";
import type { ViewProps } from "./props";
import { tokenSeriesNames } from "./UsageView";

const maxHourCount = 366 * 24;

type Measure = (row: CellActivity) => number;

const measures: [name: string, measure: Measure][] = [
  ["Sessions", (row) => row.claims],
  ["Turns", (row) => row.turns],
  ["Tool calls", (row) => row.calls],
  ["Messages", (row) => row.messages],
  ["Tokens", (row) => row.tokens.input + row.tokens.cached + row.tokens.output],
];

export function ActivityView({ params }: ViewProps) {
  const hours = Math.min(Math.max(Math.floor(Number(params.hours)) || 24, 1), maxHourCount);
  const result = useQuery(`${hours}`, () => callNode("activity", { hours }), {
    minIntervalMs: 2000,
    keepsPrevious: true,
  });
  return (
    <>
      <Heading title="Activity">
        <ParamSwitch
          name="hours"
          current={`${hours}`}
          options={[
            ["24", "24 h"],
            ["168", "7 d"],
            ["720", "30 d"],
            ["2160", "90 d"],
          ]}
        />
      </Heading>
      <Loaded result={result}>
        {(rows) =>
          rows.length === 0 ? (
            <EmptyState title="Nothing happened in this period">
              <code>creatura history import</code> adds your past sessions.
            </EmptyState>
          ) : (
            <ActivityCharts rows={rows} hours={hours} />
          )
        }
      </Loaded>
    </>
  );
}

function ActivityCharts({ rows, hours }: { rows: CellActivity[]; hours: number }) {
  const isByDay = hours > 48;
  const truncateTime = (timeMs: number) =>
    isByDay ? new Date(timeMs).setHours(0, 0, 0, 0) : Math.floor(timeMs / hourMs) * hourMs;
  const startTimes = new Set(
    Array.from({ length: hours + 1 }, (_, index) => truncateTime(Date.now() - (hours - index) * hourMs)),
  );
  const rowsByStart = Map.groupBy(rows, (row) => truncateTime(Date.parse(row.time)));
  const machines = groupByName(rows, (row) => row.name);
  const listColumns = (series: Measure[]) =>
    [...startTimes].map((startMs) => ({
      label: isByDay ? formatDay(startMs) : formatClockTime(startMs),
      values: series.map((measure) => sumBy(rowsByStart.get(startMs) ?? [], measure)),
    }));
  return (
    <>
      <div class="tiles">
        {measures.map(([name, measure]) => (
          <Tile key={name} value={formatCompact(sumBy(rows, measure))} label={name.toLowerCase()} />
        ))}
      </div>
      <div class="charts">
        <ColumnChart
          title="Turns"
          seriesNames={machines.map(([name]) => name)}
          columns={listColumns(
            machines.map(
              ([name]) =>
                (row) =>
                  row.name === name ? row.turns : 0,
            ),
          )}
        />
        <ColumnChart
          title="Tokens"
          seriesNames={tokenSeriesNames}
          columns={listColumns([(row) => row.tokens.input, (row) => row.tokens.cached, (row) => row.tokens.output])}
        />
      </div>
      <div class="card">
        <Table
          titles={["Machine", ...measures.map(([name]) => name)]}
          rows={machines.map(([name, members]) => ({
            key: name,
            cells: [<b key="name">{name}</b>, ...measures.map(([, measure]) => formatCompact(sumBy(members, measure)))],
          }))}
        />
      </div>
    </>
  );
}
