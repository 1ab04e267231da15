import { useEffect, useLayoutEffect, useMemo, useRef } from "preact/hooks";
import { useAction } from "../actions";
import { EmptyState, Facts } from "../components/elements";
import { Markdown } from "../components/Markdown";
import { formatBytes, formatTime, shortenID } from "../format";
import { callNode } from "../node/client";
import { disambiguateName, getMachineName, refreshPage } from "../node/fleet";
import type { Message } from "../node/types";
import { formatPreview } from "../preview";
import { formatLink, writeEntryState } from "../router";
import type { Transcript, TranscriptContent } from "./transcript";
import { isScrolledToEnd, measureAnchor, scrollToPosition, VisibilityLog } from "./viewport";

interface MessageListProps {
  transcript: Transcript;
  content: TranscriptContent;
  highlightedID: string | undefined;
}

/** Keeps its position through every update, and marks as read what has been on the screen. */
export function MessageList({ transcript, content, highlightedID }: MessageListProps) {
  const { page, hasEarlier, hasLater } = content;
  const viewportRef = useRef<HTMLDivElement>(null);
  const renderedContent = useRef(content);
  const lastMarkedNumber = useRef<number>(undefined);
  const visibilityLog = useMemo(() => new VisibilityLog(), []);
  const { runAction } = useAction();

  const measurePosition = () => {
    const viewport = viewportRef.current;
    if (!viewport) return undefined;
    return isScrolledToEnd(viewport) && !renderedContent.current.hasLater ? "end" : measureAnchor(viewport);
  };
  const markSeenMessages = () => {
    if (!viewportRef.current || document.hidden || !document.hasFocus()) return;
    visibilityLog.recordVisibleRows(viewportRef.current);
    const shown = renderedContent.current.page.shown;
    const numbers = visibilityLog.selectSeenPrefix(shown?.numbers ?? []);
    if (!shown || numbers.length === 0 || numbers.at(-1) === lastMarkedNumber.current) return;
    lastMarkedNumber.current = numbers.at(-1);
    callNode("shown", { ...shown, numbers }).then(refreshPage, () => {
      lastMarkedNumber.current = undefined; // The next update tries again.
    });
  };
  const loadPage = (load: () => Promise<void>) => runAction(() => load().then(() => ""));
  const handleScroll = () => {
    const position = measurePosition();
    writeEntryState(`anchor ${transcript.ref}`, position === "end" ? undefined : position);
    markSeenMessages();
  };

  // This runs before the elements change.
  const previousPosition = useMemo(measurePosition, [content]);
  useLayoutEffect(() => {
    const position = transcript.requestedPosition ?? previousPosition;
    transcript.requestedPosition = undefined;
    renderedContent.current = content;
    if (viewportRef.current && position) scrollToPosition(viewportRef.current, position);
    markSeenMessages();
  }, [content]);
  useEffect(() => {
    addEventListener("focus", markSeenMessages);
    return () => removeEventListener("focus", markSeenMessages);
  }, []);

  const messageByID = new Map(page.messages.map((message) => [message.id, message]));
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: The keyboard must be able to scroll it.
    <div class="transcript" role="log" tabIndex={0} ref={viewportRef} onScroll={handleScroll}>
      {hasEarlier && (
        <button type="button" class="more" onClick={() => loadPage(() => transcript.loadEarlier())}>
          Earlier messages
        </button>
      )}
      {page.messages.map((message) => (
        <MessageRow
          key={message.id}
          message={message}
          channelRef={transcript.ref}
          parent={messageByID.get(message.reply_to ?? "")}
          isHighlighted={message.id === highlightedID}
        />
      ))}
      {hasLater && (
        <button type="button" class="more" onClick={() => loadPage(() => transcript.loadLater())}>
          Later messages
        </button>
      )}
      {page.messages.length === 0 && (
        <EmptyState title="No messages yet">People and agents on every machine read what is posted here.</EmptyState>
      )}
    </div>
  );
}

interface MessageRowProps {
  message: Message;
  channelRef: string;
  parent: Message | undefined;
  isHighlighted: boolean;
}

function MessageRow({ message, channelRef, parent, isHighlighted }: MessageRowProps) {
  const { worker, tool, file, reply_to: parentID } = message;
  const machine = getMachineName(message.cell, message.machine);
  const hue = [...`${worker}${machine}`].reduce((hash, character) => (hash * 31 + character.charCodeAt(0)) % 360, 0);
  return (
    <article
      class={`message ${message.unread ? "unread" : ""} ${isHighlighted ? "highlighted" : ""}`}
      data-message={message.id}
      data-number={message.number}
    >
      <i class={worker ? "avatar agent" : "avatar"} style={{ "--hue": hue }} aria-hidden="true">
        {[...(tool || message.author)][0]}
      </i>
      <Facts
        items={[
          <b key="author">{worker || machine}</b>,
          worker ? `${tool || "agent"} on ${machine}` : "person",
          formatTime(message.time),
        ]}
      />
      {parentID && (
        <a class="reply" href={formatLink("channels", { ref: channelRef, message: parentID })}>
          ↳{" "}
          {parent
            ? `${disambiguateName(parent.author, parent.cell)}: ${formatPreview(parent.text)}`
            : `reply to ${shortenID(parentID)}`}
        </a>
      )}
      <Markdown text={message.text} mentions={message.mentions} />
      {file?.name && (
        <a class="attachment" href={formatLink("files", { id: file.id })}>
          {file.name} <span class="faint">{formatBytes(file.size)}</span>
        </a>
      )}
      {file && !file.name && <p class="faint">A file that this cell cannot open</p>}
    </article>
  );
}
