import { useLayoutEffect, useMemo } from "preact/hooks";
import { useAction } from "../actions";
import { MessageList } from "../channels/MessageList";
import { type Anchor, createAnchor, Transcript } from "../channels/transcript";
import { Callout, EmptyState } from "../components/elements";
import { useDraft } from "../drafts";
import { formatSentence } from "../format";
import { callNode } from "../node/client";
import { useQuery } from "../node/queries";
import type { Channel } from "../node/types";
import { formatLink, readEntryState, updateParams } from "../router";
import type { ViewProps } from "./props";

const defaultRef = "fleet/chats:team";
/** A change that adds no message, such as a redaction, appears within this time. */
const reloadIntervalMs = 4000;

const deliveryTexts = {
  peer: "Posted. Another computer has it.",
  hub: "Posted. A hub has it.",
  stored: "Posted. It is stored only here so far, and is sent when a peer or hub is reachable.",
};

function shortenRef(ref: string): string {
  return ref.replace(/^fleet\/chats:/, "");
}

export function ChannelsView({ fleet: { channels }, params }: ViewProps) {
  const selected = channels.find((channel) => channel.ref === params.ref);
  // The URL always names the open channel, so that no deletion can put another one in its place.
  useLayoutEffect(() => {
    if (!params.ref && channels.some((channel) => channel.ref === defaultRef)) updateParams({ ref: defaultRef });
  });
  return (
    <div class="chat">
      <nav class="channels" aria-label="Channels">
        {channels.map(({ ref, unread }) => (
          <a key={ref} href={formatLink("channels", { ref })} title={ref} aria-current={ref === params.ref && "page"}>
            <span>{shortenRef(ref)}</span>
            {unread > 0 && <b class="count">{unread}</b>}
          </a>
        ))}
      </nav>
      {selected ? (
        <OpenChannel key={`${selected.ref} ${selected.incarnation}`} channel={selected} messageID={params.message} />
      ) : (
        <section class="card">
          <EmptyState title={params.ref ? `${params.ref} was deleted, or cannot be read here` : "No channel is open"}>
            {channels.length > 0 && "Choose one from the list. "}
            <code>creatura channel create NAME</code> adds one.
          </EmptyState>
        </section>
      )}
    </div>
  );
}

function OpenChannel({ channel, messageID }: { channel: Channel; messageID: string | undefined }) {
  const { ref, unread, link } = channel;
  const transcript = useMemo(
    () =>
      new Transcript(ref, readEntryState<Anchor>(`anchor ${ref}`) ?? (messageID ? createAnchor(messageID) : "unread")),
    [],
  );
  const { error } = useQuery(`${channel.high_water} ${unread}`, () => transcript.reloadMessages(), {
    minIntervalMs: reloadIntervalMs,
  });
  const { runAction } = useAction();
  const content = transcript.content.value;
  const readOnlyReason = channel.closed_by
    ? `this channel was closed in favor of ${channel.closed_by}`
    : content?.page.read_only;

  const openAt = (position: "unread" | "end") => runAction(() => transcript.openAt(position).then(() => ""));
  const markAllRead = () =>
    runAction(() => callNode("channel.read", { ref, high_water: channel.high_water }).then(() => ""));
  return (
    <section class="card channel">
      <h2>
        <span>{ref}</span>
        <small>
          {unread > 0 && (
            <button type="button" class="text" title="Go to the first unread message" onClick={() => openAt("unread")}>
              {unread} unread
            </button>
          )}
          {unread > 0 && (
            <button type="button" class="text" onClick={markAllRead}>
              Mark all read
            </button>
          )}
          {(content?.hasLater || error) && (
            <button type="button" class="text" onClick={() => openAt("end")}>
              Newest
            </button>
          )}
        </small>
      </h2>
      {error && <Callout tone="bad">{formatSentence(error.message)}</Callout>}
      {link && (
        <Callout>
          What is posted here leaves the fleet for {link.provider} {link.to}.
        </Callout>
      )}
      {content?.page.caveats?.map((text) => (
        <Callout key={text}>{text}</Callout>
      ))}
      {content ? (
        <MessageList transcript={transcript} content={content} highlightedID={messageID} />
      ) : (
        <p class="loading" aria-busy={!error} />
      )}
      {content && readOnlyReason && <p class="composer faint">You cannot post here: {readOnlyReason}.</p>}
      {content && !readOnlyReason && <Composer transcript={transcript} />}
    </section>
  );
}

function Composer({ transcript }: { transcript: Transcript }) {
  const { ref } = transcript;
  const draft = useDraft(`post ${ref}`);
  const { isRunning, runAction } = useAction();
  const label = `Message ${shortenRef(ref)}`;

  const postMessage = (event: Event) => {
    event.preventDefault();
    if (!draft.text.trim()) return;
    void runAction(async () => {
      const result = await draft.submitText(async (text, idempotencyKey) => {
        const { delivery, caveats = [] } = await callNode("post", { ref, text }, idempotencyKey);
        return [deliveryTexts[delivery], ...caveats].join(" ");
      });
      await transcript.openAt("end").catch(() => undefined); // The next reload reports a failure to read.
      return result;
    });
  };
  const postOnEnter = (event: KeyboardEvent) => {
    if (event.key === "Enter" && !event.shiftKey && !event.isComposing) postMessage(event);
  };
  return (
    <form class="composer" onSubmit={postMessage}>
      <textarea
        rows={1}
        placeholder={label}
        aria-label={label}
        value={draft.text}
        onInput={(event) => draft.setText(event.currentTarget.value)}
        onKeyDown={postOnEnter}
      />
      <button type="submit" class="primary" disabled={isRunning}>
        Post
      </button>
    </form>
  );
}
