// The view and its parameters, which are in the URL's fragment, and the state of each entry of the browser's history.

import { signal } from "@preact/signals";

export type Params = Record<string, string | undefined>;

export interface Route {
  view: string;
  params: Params;
  /** Identifies the history entry. It survives a reload. */
  entryID: string;
}

export const route = signal(readRoute());

/** The position to scroll to, until the view has become tall enough for it. */
let pendingScrollY: number | undefined = readEntryState<number>("scroll");

/** previous is the route that was shown last. It is recorded if the history entry is new. */
function readRoute(previous?: Route): Route {
  if (!history.state?.entryID) {
    const previousList = previous?.params.id || previous?.params.ref ? undefined : previous?.view;
    history.replaceState({ entryID: `${Date.now()}-${Math.random()}`, previousList }, "");
  }
  const [view, query] = location.hash.slice(1).split("?");
  return {
    view: view || "inbox",
    params: Object.fromEntries(new URLSearchParams(query)),
    entryID: history.state.entryID,
  };
}

export function formatLink(view: string, params: Params = {}): string {
  const query = new URLSearchParams(Object.entries(params).filter((entry): entry is [string, string] => !!entry[1]));
  return query.size > 0 ? `#${view}?${query}` : `#${view}`;
}

/** Returns the link to a session, claim, task or entry. entry is the one to highlight in its history. */
export function formatStoryLink(id: string, entry?: string): string {
  return formatLink("show", { id, entry });
}

/** Changes the URL without adding a history entry. It also drops the URL's query. */
export function replaceLink(link: string): void {
  history.replaceState(history.state, "", `/${link}`);
  route.value = readRoute();
}

/** Shows the list of view. If the person came from it, this goes back, which restores its position and filters. */
export function returnToList(view: string): void {
  if (history.state?.previousList === view) history.back();
  else location.hash = formatLink(view);
}

export function updateParams(changes: Params): void {
  const { view, params } = route.peek();
  replaceLink(formatLink(view, { ...params, ...changes }));
}

export function readEntryState<Value>(name: string): Value | undefined {
  return JSON.parse(sessionStorage.getItem(`${route.peek().entryID} ${name}`) ?? "null") ?? undefined;
}

export function writeEntryState(name: string, value: unknown): void {
  sessionStorage.setItem(`${route.peek().entryID} ${name}`, JSON.stringify(value ?? null));
}

/** Must be called after a new route has rendered. */
export function restoreScrollPosition(): void {
  if (pendingScrollY === undefined) return;
  scrollTo(0, pendingScrollY);
  if (Math.abs(scrollY - pendingScrollY) < 1) pendingScrollY = undefined;
}

export function startRouter(): void {
  history.scrollRestoration = "manual";
  addEventListener("popstate", () => {
    route.value = readRoute(route.peek());
    pendingScrollY = readEntryState<number>("scroll") ?? 0;
  });
  addEventListener("scroll", () => {
    if (pendingScrollY === undefined) writeEntryState("scroll", scrollY);
  });
  for (const type of ["wheel", "pointerdown", "keydown"]) {
    addEventListener(
      type,
      () => {
        pendingScrollY = undefined;
      },
      { passive: true },
    );
  }
  new ResizeObserver(restoreScrollPosition).observe(document.body);
}
