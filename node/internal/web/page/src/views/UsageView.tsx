import { BarList, ColumnChart } from "../components/charts";
import { Callout, Card, EmptyState, Heading, Loaded, ParamSwitch, Table, Tile } from "../components/elements";
import {
  formatCompact,
  formatCost,
  formatDay,
  formatDollars,
  formatDuration,
  formatTime,
  minuteMs,
  shortenRepo,
  sumTokens,
} from "../format";
import { callNode } from "../node/client";
import { useQuery } from "../node/queries";
import type { UsageReport, UsageTotals } from "../node/types";
import type { ViewProps } from "./props";

const reloadIntervalMs = 10_000;
const maxDayCount = 366;
const maxBarCount = 12;

export const tokenSeriesNames = ["input", "cached", "output"];

export function listTokenCounts(totals: UsageTotals): number[] {
  return [totals.input_tokens, totals.cached_tokens, totals.output_tokens];
}

/** Returns the local midnight of each of the last dayCount days, oldest first. */
function listDays(dayCount: number): Date[] {
  const today = new Date();
  return Array.from(
    { length: dayCount },
    (_, index) => new Date(today.getFullYear(), today.getMonth(), today.getDate() - dayCount + 1 + index),
  );
}

function formatLocalDate(day: Date): string {
  return new Date(day.getTime() - day.getTimezoneOffset() * minuteMs).toISOString().slice(0, "2006-01-02".length);
}

async function loadUsage(dayCount: number) {
  const days = listDays(dayCount);
  const zone = days.map((day) => ({ start: day.getTime() / 1000, offset: -day.getTimezoneOffset() * 60 }));
  const loadReport = (by: string) => callNode("usage", { by, since: new Date(days[0] ?? Date.now()), zone });
  const [byDay, byRepo, byModel, byMachine] = await Promise.all([
    loadReport("day"),
    loadReport("repo"),
    loadReport("model"),
    loadReport("machine"),
  ]);
  return { days, byDay, byRepo, byModel, byMachine };
}

export function UsageView({ params }: ViewProps) {
  const dayCount = Math.min(Math.max(Math.floor(Number(params.days)) || 30, 1), maxDayCount);
  const measure = params.measure ?? "cost";
  const result = useQuery(`${dayCount}`, () => loadUsage(dayCount), {
    minIntervalMs: reloadIntervalMs,
    keepsPrevious: true,
  });
  return (
    <>
      <Heading title="Usage">
        <ParamSwitch
          name="measure"
          current={measure}
          options={[
            ["cost", "Cost"],
            ["tokens", "Tokens"],
          ]}
        />
        <ParamSwitch
          name="days"
          current={`${dayCount}`}
          options={[
            ["7", "7 d"],
            ["30", "30 d"],
            ["90", "90 d"],
          ]}
        />
      </Heading>
      <Loaded result={result}>
        {(usage) =>
          usage.byDay.rows.length === 0 ? (
            <EmptyState title="No usage in this period">
              <code>creatura history import</code> adds your past sessions.
            </EmptyState>
          ) : (
            <UsageCharts {...usage} isByCost={measure === "cost"} />
          )
        }
      </Loaded>
    </>
  );
}

export function UsageTiles({ totals }: { totals: UsageTotals }) {
  return (
    <div class="tiles">
      <Tile value={formatCompact(totals.input_tokens)} label="input tokens" />
      <Tile value={formatCompact(totals.cached_tokens)} label="cached tokens" />
      <Tile value={formatCompact(totals.output_tokens)} label="output tokens" />
      <Tile value={formatCompact(totals.turns)} label={totals.turns === 1 ? "turn" : "turns"} />
      <Tile value={formatCost(totals)} label="estimated cost" />
    </div>
  );
}

function UsageCharts({
  days,
  byDay,
  byRepo,
  byModel,
  byMachine,
  isByCost,
}: Awaited<ReturnType<typeof loadUsage>> & { isByCost: boolean }) {
  const rowByDate = new Map(byDay.rows.map((row) => [row.key, row]));
  const listColumns = (getValues: (totals: UsageTotals) => number[]) =>
    days.map((day) => {
      const row = rowByDate.get(formatLocalDate(day));
      return { label: formatDay(day.getTime()), values: row ? getValues(row) : [] };
    });
  const listBars = (report: UsageReport, formatName = (key: string) => key) =>
    report.rows
      .map((row) => ({
        name: formatName(row.key) || "not recorded",
        value: isByCost ? row.known_cost_usd : sumTokens(row),
        text: isByCost ? formatCost(row) : formatCompact(sumTokens(row)),
      }))
      .sort((a, b) => b.value - a.value)
      .slice(0, maxBarCount);
  const formatRepo = (repo: string) =>
    byRepo.rows.filter((row) => shortenRepo(row.key) === shortenRepo(repo)).length > 1 ? repo : shortenRepo(repo);
  const unpricedModels = byDay.unpriced_models?.filter(Boolean) ?? [];
  return (
    <>
      <UsageTiles totals={byDay.total} />
      {unpricedModels.length > 0 && (
        <Callout>
          The cost leaves out {unpricedModels.join(", ")}. Set their prices in <code>{byDay.prices_path}</code>.
        </Callout>
      )}
      {isByCost ? (
        <ColumnChart
          title="Cost by day"
          columns={listColumns((row) => [row.known_cost_usd])}
          seriesNames={["estimated cost"]}
          formatValue={formatDollars}
        />
      ) : (
        <ColumnChart title="Tokens by day" columns={listColumns(listTokenCounts)} seriesNames={tokenSeriesNames} />
      )}
      <div class="columns">
        <BarList title="By repository" bars={listBars(byRepo, formatRepo)} />
        <BarList title="By model" bars={listBars(byModel)} />
        <BarList title="By machine" bars={listBars(byMachine)} />
      </div>
      {byDay.limits.length > 0 && (
        <Card title="Subscription limits">
          <Table
            titles={["Machine", "Tool", "Window", "Used", "Resets"]}
            rows={byDay.limits.map((limit) => ({
              key: `${limit.machine} ${limit.tool} ${limit.window_minutes}`,
              cells: [
                limit.machine,
                limit.tool,
                formatDuration(limit.window_minutes * minuteMs),
                `${Math.round(limit.used_percent)}%`,
                formatTime(limit.resets),
              ],
            }))}
          />
        </Card>
      )}
    </>
  );
}
