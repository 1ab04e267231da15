// Keeps the keyboard focus on a row that an update moves, or replaces by a row in another group.

/** Watches the elements under root that have a data-focus-key, which must be the same wherever the row is. */
export function preserveFocus(root: HTMLElement): void {
  let focusedKey: string | undefined;
  const forgetKey = () => {
    focusedKey = undefined;
  };
  root.addEventListener("focusin", (event) => {
    focusedKey = (event.target as HTMLElement).dataset.focusKey;
  });
  addEventListener("pointerdown", forgetKey);
  addEventListener("popstate", forgetKey);
  addEventListener("keydown", (event) => event.key === "Escape" && forgetKey());
  new MutationObserver(() => {
    if (focusedKey === undefined || document.activeElement !== document.body) return;
    root.querySelector<HTMLElement>(`[data-focus-key="${CSS.escape(focusedKey)}"]`)?.focus({ preventScroll: true });
  }).observe(root, { childList: true, subtree: true });
}
