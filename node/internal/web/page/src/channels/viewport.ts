// The scroll position of a transcript's element, and which of its messages have been on the screen.

import type { Anchor, Position } from "./transcript";

/** Absorbs the rounding of fractional scroll positions. */
const tolerancePx = 2;

export function isScrolledToEnd(viewport: HTMLElement): boolean {
  return viewport.scrollHeight - viewport.scrollTop - viewport.clientHeight <= tolerancePx;
}

/** Returns the first message that is visible. */
export function measureAnchor(viewport: HTMLElement): Anchor | undefined {
  const viewportTop = viewport.getBoundingClientRect().top;
  for (const row of viewport.querySelectorAll<HTMLElement>("[data-message]")) {
    const { top, bottom } = row.getBoundingClientRect();
    if (bottom > viewportTop) return { messageID: row.dataset.message ?? "", offsetPx: top - viewportTop };
  }
  return undefined;
}

export function scrollToPosition(viewport: HTMLElement, position: Position): void {
  if (position === "end") {
    viewport.scrollTop = viewport.scrollHeight;
    return;
  }
  const row = viewport.querySelector(`[data-message^="${CSS.escape(position.messageID)}"]`);
  if (!row) return;
  const distancePx = row.getBoundingClientRect().top - viewport.getBoundingClientRect().top - position.offsetPx;
  // An assignment would stop a scroll gesture that is in progress.
  if (Math.abs(distancePx) >= 1) viewport.scrollTop += distancePx;
}

/** Records the unread messages whose first and last lines have both been on the screen. */
export class VisibilityLog {
  readonly #numbersWithTopSeen = new Set<number>();
  readonly #numbersWithBottomSeen = new Set<number>();

  recordVisibleRows(viewport: HTMLElement): void {
    const frame = viewport.getBoundingClientRect();
    const isVisible = (y: number) =>
      y >= Math.max(frame.top, 0) - tolerancePx && y <= Math.min(frame.bottom, innerHeight) + tolerancePx;
    for (const row of viewport.querySelectorAll<HTMLElement>(".unread")) {
      const { top, bottom } = row.getBoundingClientRect();
      if (isVisible(top)) this.#numbersWithTopSeen.add(Number(row.dataset.number));
      if (isVisible(bottom)) this.#numbersWithBottomSeen.add(Number(row.dataset.number));
    }
  }

  /** Returns unreadNumbers in ascending order, up to the first that has not been seen. */
  selectSeenPrefix(unreadNumbers: number[]): number[] {
    const sorted = unreadNumbers.toSorted((a, b) => a - b);
    const gapIndex = sorted.findIndex(
      (number) => !this.#numbersWithTopSeen.has(number) || !this.#numbersWithBottomSeen.has(number),
    );
    return gapIndex < 0 ? sorted : sorted.slice(0, gapIndex);
  }
}
