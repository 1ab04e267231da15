// The state that every view shares, and the loop that keeps the page current.

import { computed, effect, signal } from "@preact/signals";
import { route } from "../router";
import { ConnectionError, callNode, connection, pollTimeoutMs } from "./client";
import { refreshQueries } from "./queries";
import type { Board, Cell, Channel } from "./types";

const retryDelayMs = 1000;
const nanosecondsPerMillisecond = 1e6;
/** The length of "c-" and eight hex digits. */
const shortCellIDLength = 10;

export interface Fleet {
  board: Board;
  cells: Cell[];
  channels: Channel[];
  /** The reservations are requested only for the board view. */
  hasReservations: boolean;
}

export const fleet = signal<Fleet>();
export const fleetError = signal<Error>();

// A revoked browser must not show its data again when the node becomes unreachable.
effect(() => {
  if (connection.value === "unpaired") fleet.value = undefined;
});

let startedLoadCount = 0;
let appliedLoadNumber = 0;

/** Loads the fleet and every query again. It resolves when the fleet has loaded. */
export async function refreshPage(): Promise<void> {
  refreshQueries();
  await loadFleet();
}

/** Returns a version of the node's state that is no newer than the loaded fleet, or "" if the load failed. */
async function loadFleet(): Promise<string> {
  const loadNumber = ++startedLoadCount;
  const hasReservations = route.peek().view === "board";
  try {
    const { change, board, cells, channels } = await callNode("fleet", { inbox: true, reservations: hasReservations });
    if (loadNumber > appliedLoadNumber) {
      appliedLoadNumber = loadNumber;
      fleet.value = { board, cells, channels, hasReservations };
      fleetError.value = undefined;
    }
    return change.version;
  } catch (error) {
    fleetError.value = error instanceof ConnectionError ? undefined : (error as Error);
    return "";
  }
}

let seenVersion = "";

/** Loads the data of the first view. No query exists yet, so followChanges can wait for the next version. */
export async function loadInitialFleet(): Promise<void> {
  seenVersion = await loadFleet();
}

/** Waits until the node's state may differ from the loaded one, and loads it. It returns how long the load took. */
async function loadNextChange(): Promise<number> {
  const request = { seen: seenVersion, wait: pollTimeoutMs * nanosecondsPerMillisecond };
  seenVersion = await callNode("change", request).then(
    (change) => change.version,
    () => "",
  );
  const startedAt = performance.now();
  if (seenVersion) await refreshPage();
  return performance.now() - startedAt;
}

export async function followChanges(): Promise<never> {
  for (;;) {
    const durationMs = await loadNextChange();
    // The delay leaves a busy node at least half of its time, and more while the page is hidden.
    const delayMs = !seenVersion || document.hidden ? retryDelayMs : Math.min(durationMs, retryDelayMs);
    await new Promise((resolve) => setTimeout(resolve, delayMs));
  }
}

const machineNames = computed(() => {
  const cells = fleet.value?.cells ?? [];
  const describeName = ({ cell, name }: Cell) => {
    const shortID = cell.slice(0, shortCellIDLength);
    const isShared = cells.some((other) => other.name === name && other.cell !== cell && !other.revoked);
    return { name: name || shortID, suffix: name && isShared ? ` (${shortID})` : "" };
  };
  return new Map(cells.map((cell) => [cell.cell, describeName(cell)]));
});

/** Appends the short id of a cell to text, which ends in the cell's name, if another cell has that name too. */
export function disambiguateName(text: string, cellID: string | undefined): string {
  return text + (machineNames.value.get(cellID ?? "")?.suffix ?? "");
}

/** Returns the name of a cell, with its short id if another cell has that name too. */
export function getMachineName(cellID: string | undefined, fallback = ""): string {
  return disambiguateName(machineNames.value.get(cellID ?? "")?.name ?? fallback, cellID);
}
