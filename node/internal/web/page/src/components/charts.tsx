// Charts whose values can be read by pointer, touch and keyboard.

import { useState } from "preact/hooks";
import { sumBy } from "../collections";
import { formatCompact } from "../format";
import { Card } from "./elements";

const axisLabelCount = 5;

export interface Column {
  label: string;
  /** Has a value for each series. */
  values: number[];
}

interface ColumnChartProps {
  title: string;
  columns: Column[];
  seriesNames: string[];
  formatValue?: (value: number) => string;
}

function sumValues(column: Column): number {
  return sumBy(column.values, (value) => value);
}

/** Returns a round number that is at least maxValue, and whose half is round too. */
function computeAxisMax(maxValue: number): number {
  const half = (maxValue || 2) / 2;
  const unit = 10 ** Math.floor(Math.log10(half));
  return Math.ceil(half / unit) * unit * 2;
}

/** Stacked columns. The legend has the values of the selected column, which at first is the last that has any. */
export function ColumnChart({ title, columns, seriesNames, formatValue = formatCompact }: ColumnChartProps) {
  const [chosenIndex, setChosenIndex] = useState<number>();
  const defaultIndex = Math.max(
    0,
    columns.findLastIndex((column) => sumValues(column) > 0),
  );
  const selectedIndex = Math.min(chosenIndex ?? defaultIndex, columns.length - 1);
  const selected = columns[selectedIndex] ?? { label: "", values: [] };
  const axisMax = computeAxisMax(Math.max(0, ...columns.map(sumValues)));
  const labelInterval = Math.ceil(columns.length / axisLabelCount);
  const getHue = (seriesIndex: number) => Math.round(250 - seriesIndex * (seriesNames.length > 3 ? 137.5 : 80));
  const readout = `${selected.label}: ${formatValue(sumValues(selected))}`;

  const selectIndex = (index: number) => setChosenIndex(Math.max(0, Math.min(index, columns.length - 1)));
  const selectByPointer = (event: PointerEvent) => {
    const { left, width } = (event.currentTarget as HTMLElement).getBoundingClientRect();
    selectIndex(Math.floor(((event.clientX - left) / width) * columns.length));
  };
  const selectByKey = (event: KeyboardEvent) => {
    const indexByKey: Record<string, number> = {
      ArrowLeft: selectedIndex - 1,
      ArrowRight: selectedIndex + 1,
      Home: 0,
      End: columns.length - 1,
    };
    const index = indexByKey[event.key];
    if (index === undefined) return;
    event.preventDefault();
    selectIndex(index);
  };
  return (
    <Card title={title} detail={<output>{readout}</output>}>
      <div class="chart">
        {[1, 0.5, 0].map((share) => (
          <span key={share} class="level" style={{ bottom: `${share * 100}%` }}>
            {formatValue(axisMax * share)}
          </span>
        ))}
        <div
          class="plot"
          role="slider"
          tabIndex={0}
          aria-label={title}
          aria-valuemin={0}
          aria-valuemax={columns.length - 1}
          aria-valuenow={selectedIndex}
          aria-valuetext={readout}
          onPointerDown={selectByPointer}
          onPointerMove={selectByPointer}
          onKeyDown={selectByKey}
        >
          {columns.map((column, index) => (
            <div key={index} class={index === selectedIndex ? "column selected" : "column"}>
              {column.values.map(
                (value, seriesIndex) =>
                  value > 0 && (
                    <i
                      key={seriesNames[seriesIndex]}
                      style={{ "--hue": getHue(seriesIndex), height: `${(value / axisMax) * 100}%` }}
                    />
                  ),
              )}
              {index % labelInterval === 0 && <span>{column.label}</span>}
            </div>
          ))}
        </div>
      </div>
      <p class="legend pad">
        {seriesNames.map((name, index) => (
          <span key={name} class="series" style={{ "--hue": getHue(index) }}>
            {name} <b>{formatValue(selected.values[index] ?? 0)}</b>
          </span>
        ))}
      </p>
    </Card>
  );
}

/** Horizontal bars, each with its name and its value as text. */
export function BarList({ title, bars }: { title: string; bars: { name: string; value: number; text: string }[] }) {
  const maxValue = Math.max(Number.MIN_VALUE, ...bars.map((bar) => bar.value));
  return (
    <Card title={title}>
      <ul class="bars">
        {bars.map(({ name, value, text }) => (
          <li key={name}>
            <span>{name}</span>
            <b>{text}</b>
            <i style={{ width: `${(value / maxValue) * 100}%` }} />
          </li>
        ))}
      </ul>
    </Card>
  );
}
