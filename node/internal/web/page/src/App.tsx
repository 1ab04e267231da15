// The frame around the views.

import type { FunctionComponent } from "preact";
import { useEffect, useErrorBoundary, useLayoutEffect } from "preact/hooks";
import { toast } from "./actions";
import { sumBy } from "./collections";
import { Callout } from "./components/elements";
import { MarkdownProvider } from "./components/Markdown";
import { lockKey, unlockedPublicKey } from "./control/key";
import { formatSentence, formatTime } from "./format";
import { connection, getLastResponseTime } from "./node/client";
import { fleet, fleetError, getMachineName } from "./node/fleet";
import { formatLink, restoreScrollPosition, route } from "./router";
import { toggleTheme } from "./theme";
import { ActivityView } from "./views/ActivityView";
import { BoardView } from "./views/BoardView";
import { ChannelsView } from "./views/ChannelsView";
import { DevicesView } from "./views/DevicesView";
import { FilesView } from "./views/FilesView";
import { InboxView } from "./views/InboxView";
import { MeshView } from "./views/MeshView";
import { NotesView } from "./views/NotesView";
import { PairingPage } from "./views/PairingPage";
import type { ViewProps } from "./views/props";
import { SearchView } from "./views/SearchView";
import { StoryView } from "./views/StoryView";
import { TasksView } from "./views/TasksView";
import { TimelineView } from "./views/TimelineView";
import { UsageView } from "./views/UsageView";

interface View {
  name: string;
  Component: FunctionComponent<ViewProps>;
  /** A view without a title is not in the navigation. */
  title?: string;
  shortcut?: string;
  /** The view waits until the Markdown parser has loaded. */
  usesMarkdown?: boolean;
}

const inboxView: View = { name: "inbox", Component: InboxView, title: "Inbox", shortcut: "1" };
const views: View[] = [
  inboxView,
  { name: "board", Component: BoardView, title: "Board", shortcut: "2" },
  { name: "channels", Component: ChannelsView, title: "Channels", shortcut: "3", usesMarkdown: true },
  { name: "tasks", Component: TasksView, title: "Tasks", shortcut: "4", usesMarkdown: true },
  { name: "timeline", Component: TimelineView, title: "Timeline", shortcut: "5" },
  { name: "usage", Component: UsageView, title: "Usage", shortcut: "6" },
  { name: "activity", Component: ActivityView, title: "Activity", shortcut: "7" },
  { name: "notes", Component: NotesView, title: "Notes", shortcut: "8", usesMarkdown: true },
  { name: "files", Component: FilesView, title: "Files", shortcut: "9", usesMarkdown: true },
  { name: "mesh", Component: MeshView, title: "Mesh", shortcut: "0" },
  { name: "search", Component: SearchView, title: "Search", shortcut: "/" },
  { name: "devices", Component: DevicesView, title: "Devices" },
  { name: "show", Component: StoryView, usesMarkdown: true },
];

function findView(name: string): View {
  return views.find((view) => view.name === name) ?? inboxView;
}

export function handleShortcut(event: KeyboardEvent): void {
  const target = event.target as HTMLElement;
  if (event.key === "Escape") target.blur();
  if (target.matches("input, textarea, select") || event.ctrlKey || event.metaKey || event.altKey) return;
  const view = views.find((candidate) => candidate.shortcut === event.key);
  if (!view) return;
  event.preventDefault();
  location.hash = formatLink(view.name);
}

export function App() {
  if (connection.value === "unpaired") return <PairingPage />;
  return (
    <>
      <Sidebar />
      <main class={connection.value === "connected" ? "" : "stale"}>
        <div role="alert">
          <ConnectionAlert />
        </div>
        <CurrentView key={route.value.entryID} />
      </main>
      <div role="status">
        <Toast />
      </div>
    </>
  );
}

function CurrentView() {
  const { name, Component, usesMarkdown } = findView(route.value.view);
  const [error] = useErrorBoundary();
  useLayoutEffect(restoreScrollPosition, []);
  if (error) return <Callout tone="bad">This view failed: {String(error)}. Reload the page.</Callout>;
  const content = fleet.value && <Component fleet={fleet.value} params={route.value.params} />;
  return (
    <div class="view" data-view={name}>
      {usesMarkdown ? <MarkdownProvider>{content}</MarkdownProvider> : content}
    </div>
  );
}

function Toast() {
  return toast.value && <p class={toast.value.isFailure ? "toast bad" : "toast"}>{toast.value.text}</p>;
}

function ConnectionAlert() {
  if (connection.value === "connected")
    return fleetError.value && <Callout tone="bad">{formatSentence(fleetError.value.message)}</Callout>;
  const staleText = `so this view is stale since ${formatTime(getLastResponseTime())}.`;
  switch (connection.value) {
    case "offline":
      return (
        <Callout tone="bad">
          The node cannot be reached, {staleText} On its computer, <code>creatura web</code> starts it and prints the
          page's current address.
        </Callout>
      );
    case "unresponsive":
      return (
        <Callout tone="bad">
          The node does not respond, {staleText} If that lasts, run <code>creatura node stop</code> and{" "}
          <code>creatura web</code> on its computer.
        </Callout>
      );
  }
}

function Sidebar() {
  const current = findView(route.value.view);
  const inboxCount = fleet.value?.board.inbox?.length ?? 0;
  const countByView: Record<string, number> = {
    inbox: inboxCount,
    channels: sumBy(fleet.value?.channels ?? [], (channel) => channel.unread),
  };
  const isConnected = connection.value === "connected";
  useEffect(() => {
    document.title = inboxCount > 0 ? `(${inboxCount}) creatura` : "creatura";
  }, [inboxCount]);
  // On a phone the navigation scrolls sideways.
  useEffect(() => {
    const link = document.querySelector<HTMLElement>("aside [aria-current=page]");
    link?.parentElement?.scrollTo({ left: link.offsetLeft + link.offsetWidth / 2 - innerWidth / 2 });
  }, [current]);
  return (
    <aside>
      <a class="brand" href={formatLink("inbox")}>
        <i />
        creatura
      </a>
      <nav aria-label="Views">
        {views.map(
          ({ name, title, shortcut }) =>
            title && (
              <a
                key={name}
                href={formatLink(name)}
                aria-current={name === current.name && "page"}
                aria-keyshortcuts={shortcut}
              >
                <span>{title}</span>
                {!!countByView[name] && <b class={`count ${name}-count`}>{countByView[name]}</b>}
                <kbd>{shortcut}</kbd>
              </a>
            ),
        )}
      </nav>
      <footer>
        {unlockedPublicKey.value && (
          <button type="button" class="lock" onClick={lockKey}>
            Lock the key
          </button>
        )}
        <span class={`state clipped ${isConnected ? "working" : "dead"}`}>
          <i aria-hidden="true">●</i>
          {isConnected ? getMachineName(fleet.value?.cells.find((cell) => cell.self)?.cell) : "stale"}
        </span>
        <button
          type="button"
          class="quiet"
          title="Light or dark"
          aria-label="Switch between light and dark"
          onClick={toggleTheme}
        >
          ◐
        </button>
      </footer>
    </aside>
  );
}
