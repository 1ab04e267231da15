import { h } from "preact";
import { useAction } from "../actions";
import { Age, BackLink, Callout, EmptyState, Facts, Heading, Loaded } from "../components/elements";
import { AnswerForm } from "../control/AnswerForm";
import { escapeInvisible, shortenID } from "../format";
import { callNode } from "../node/client";
import { getMachineName } from "../node/fleet";
import { useQuery } from "../node/queries";
import { type InboxItem, type ItemDetails, isPrompt, type Prompt } from "../node/types";
import { hasNotifications, supportsNotifications, toggleNotifications } from "../notifications";
import { formatPreview } from "../preview";
import { formatLink, formatStoryLink, returnToList, route } from "../router";
import { FleetTiles } from "./BoardView";
import type { ViewProps } from "./props";

const promptDismissalQuestion =
  "Dismiss this prompt? Its agent keeps waiting, and can then be answered only in its terminal.";

async function dismissItems(items: InboxItem[]): Promise<string> {
  await callNode("inbox.dismiss", { ids: items.map((item) => item.id) });
  return "Dismissed on every computer.";
}

export function InboxView(props: ViewProps) {
  return props.params.id ? <ItemPage id={props.params.id} /> : <ItemList {...props} />;
}

function ItemList({ fleet: { board } }: ViewProps) {
  const items = board.inbox ?? [];
  const promptIDs = items.filter(isPrompt).map((item) => item.id);
  // What a prompt asks comes from its own computer, which may be slow, so the list does not wait for it.
  const { data: describedItems } = useQuery(
    promptIDs.join(),
    async () => (promptIDs.length > 0 ? callNode("inbox", {}) : []),
    { keepsPrevious: true },
  );
  const summaryByID = new Map(describedItems?.filter(isPrompt).map((item) => [item.id, item.summary]));
  const dismissible = items.filter((item) => !isPrompt(item));
  const { runAction } = useAction();
  return (
    <>
      <Heading title="Inbox">
        {dismissible.length > 1 && (
          <button type="button" onClick={() => runAction(() => dismissItems(dismissible))}>
            {promptIDs.length > 0 ? "Dismiss all but prompts" : "Dismiss all"}
          </button>
        )}
        {supportsNotifications && (
          <button type="button" onClick={() => runAction(toggleNotifications)}>
            {hasNotifications.value ? "Stop notifying" : "Notify me"}
          </button>
        )}
      </Heading>
      <FleetTiles board={board} />
      {items.length === 0 ? (
        <EmptyState title="Nothing needs you">
          Prompts, failures, mentions and finished turns appear here. The{" "}
          <a class="link" href={formatLink("board")}>
            board
          </a>{" "}
          has every session.
        </EmptyState>
      ) : (
        <div class="card">
          {items.map((item) => (
            <ItemRow key={item.key} item={item} summary={summaryByID.get(item.id) ?? item.summary} />
          ))}
        </div>
      )}
    </>
  );
}

function ItemFacts({ item }: { item: InboxItem }) {
  return (
    <Facts
      items={[
        <span key="kind" class={`kind ${item.kind}`}>
          {item.kind}
        </span>,
        getMachineName(item.cell, item.name),
        item.tool,
        <Age key="age" time={item.since} suffix=" ago" />,
      ]}
    />
  );
}

/** A prompt is shown verbatim. A message and the answer of a run are Markdown. */
function formatSummary(item: InboxItem, summary: string): string {
  if (isPrompt(item)) return escapeInvisible(summary);
  return item.kind === "mention" || (item.task && item.kind === "finished") ? formatPreview(summary) : summary;
}

function ItemRow({ item, summary }: { item: InboxItem; summary: string }) {
  const { runAction } = useAction();
  const dismissItem = (event: Event) => {
    const row = (event.currentTarget as HTMLElement).parentElement;
    (row?.nextElementSibling ?? row?.previousElementSibling)?.querySelector("a")?.focus({ preventScroll: true });
    void runAction(() => dismissItems([item]));
  };
  return (
    <div class={`item ${item.kind}`}>
      <a href={formatLink("inbox", { id: item.id })} data-focus-key={item.key}>
        <b class="clipped">{item.goal}</b>
        {summary && (
          <span class={isPrompt(item) ? "clipped monospace" : "clipped"}>{formatSummary(item, summary)}</span>
        )}
        <ItemFacts item={item} />
      </a>
      {!isPrompt(item) && (
        <button type="button" class="quiet" title="Dismiss" aria-label={`Dismiss ${item.goal}`} onClick={dismissItem}>
          ✕
        </button>
      )}
    </div>
  );
}

/** A prompt is answered on a page of its own, so that no update can move another prompt under the pointer. */
function ItemPage({ id }: { id: string }) {
  const result = useQuery(id, () => callNode("inbox.item", { id }));
  return (
    <>
      <BackLink view="inbox">Inbox</BackLink>
      <Loaded result={result}>
        {(item) => (item ? <ItemContent item={item} /> : <EmptyState title="This item was answered or dismissed" />)}
      </Loaded>
    </>
  );
}

function ItemContent({ item }: { item: ItemDetails }) {
  const { prompt, control_key: controlKey } = item;
  const { runAction } = useAction();
  const storyID = item.task ?? item.claim;
  const { entryID } = route.value;
  const closePage = () => {
    // The person may have left this page while the node was responding.
    if (route.peek().entryID === entryID) returnToList("inbox");
  };
  const dismissItem = () =>
    runAction(async () => {
      if (isPrompt(item) && !confirm(promptDismissalQuestion)) return "";
      const result = await dismissItems([item]);
      closePage();
      return result;
    });
  return (
    <>
      <Heading title={item.goal}>
        {storyID && (
          <a class="button" href={formatStoryLink(storyID)}>
            {item.task ? "Task" : "Session"}
          </a>
        )}
        {item.kind === "mention" && (
          <a class="button" href={formatLink("channels", { ref: item.goal, message: item.id })}>
            Channel
          </a>
        )}
        <button type="button" onClick={dismissItem}>
          Dismiss
        </button>
      </Heading>
      <ItemFacts item={item} />
      <section class="card request">
        {prompt?.tool && <h2>{escapeInvisible(prompt.tool)}</h2>}
        {prompt?.text && <PromptText prompt={prompt} />}
        {!prompt && item.summary && (
          <pre class={isPrompt(item) ? "" : "prose"}>{escapeInvisible(formatSummary(item, item.summary))}</pre>
        )}
        {item.claim && !item.task && <NextStep kind={item.kind} claimID={shortenID(item.claim)} />}
        {prompt && (
          <AnswerForm
            key={prompt.id}
            item={item}
            prompt={prompt}
            controlKey={item.answerable ? controlKey : undefined}
            onAnswered={closePage}
          />
        )}
      </section>
      {item.limitation && <Callout>It cannot be answered here: {item.limitation}.</Callout>}
    </>
  );
}

/** Colors the added and removed lines of an edit. */
function PromptText({ prompt }: { prompt: Prompt }) {
  const text = escapeInvisible(prompt.text);
  const parts = /edit|patch/i.test(prompt.tool ?? "") ? text.split(/^( *[-+].*)$/m) : [text];
  return (
    <pre>
      {parts.map((part, index) => (index % 2 ? h(part.trimStart().startsWith("+") ? "ins" : "del", null, part) : part))}
    </pre>
  );
}

function NextStep({ kind, claimID }: { kind: InboxItem["kind"]; claimID: string }) {
  switch (kind) {
    case "dead":
      return (
        <p class="pad">
          The session's process ended without finishing. <code>creatura resume {claimID}</code> takes over its work.
        </p>
      );
    case "finished":
      return (
        <p class="pad">
          The agent has finished its turn. <code>creatura jump {claimID}</code> finds its terminal.
        </p>
      );
    default:
      return null;
  }
}
