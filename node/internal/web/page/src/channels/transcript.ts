// The consecutive messages of one channel that are loaded.

import { signal } from "@preact/signals";
import { callNode } from "../node/client";
import type { MessagePage } from "../node/types";

const pageMessageCount = 50;
/** How many messages are loaded before the one at which a transcript opens. */
const contextMessageCount = 10;
/** The first unread message is the earliest, in transcript order, among this many that arrived first. */
const unreadSampleCount = 200;
const maxMessageCount = 10_000;
/** Leaves the end of the previous message visible above the one at which a transcript opens. */
const defaultOffsetPx = 36;

/** A message, and its distance from the top of the viewport. */
export interface Anchor {
  messageID: string;
  offsetPx: number;
}

export type Position = Anchor | "end";

export interface TranscriptContent {
  page: MessagePage;
  hasEarlier: boolean;
  hasLater: boolean;
}

export function createAnchor(messageID: string): Anchor {
  return { messageID, offsetPx: defaultOffsetPx };
}

export class Transcript {
  readonly content = signal<TranscriptContent>();
  /** Where the view must scroll when it renders the next content. The view then resets it. */
  requestedPosition: Position | undefined;
  /** Each operation starts from the result of the previous one. */
  #queue: Promise<unknown> = Promise.resolve();

  constructor(
    readonly ref: string,
    readonly initialPosition: Position | "unread",
  ) {}

  /** Loads the same range again, with the messages that have arrived if it reaches the channel's end. */
  reloadMessages(): Promise<void> {
    return this.#enqueue(() => {
      const content = this.content.peek();
      const [first] = content?.page.messages ?? [];
      if (!content || !first) return this.#open(content ? "unread" : this.initialPosition);
      return this.#load(first.id, content.page.messages.length + (content.hasLater ? 0 : pageMessageCount));
    });
  }

  openAt(position: Position | "unread"): Promise<void> {
    return this.#enqueue(() => this.#open(position));
  }

  loadEarlier(): Promise<void> {
    return this.#enqueue(async () => {
      const loaded = this.content.peek()?.page.messages ?? [];
      const { messages } = await callNode("read", { ref: this.ref, before: loaded[0]?.id, limit: pageMessageCount });
      if (messages[0]) await this.#load(messages[0].id, messages.length + loaded.length);
    });
  }

  loadLater(): Promise<void> {
    return this.#enqueue(async () => {
      const loaded = this.content.peek()?.page.messages ?? [];
      if (loaded[0]) await this.#load(loaded[0].id, loaded.length + pageMessageCount);
    });
  }

  #enqueue(operation: () => Promise<void>): Promise<void> {
    const result = this.#queue.then(operation);
    this.#queue = result.catch(() => undefined);
    return result;
  }

  async #findFirstUnread(): Promise<Position> {
    const { messages } = await callNode("read", { ref: this.ref, unread: true, limit: unreadSampleCount });
    return messages[0] ? createAnchor(messages[0].id) : "end";
  }

  async #open(target: Position | "unread"): Promise<void> {
    const position = target === "unread" ? await this.#findFirstUnread() : target;
    if (position === "end") {
      const page = await callNode("read", { ref: this.ref, limit: pageMessageCount });
      this.requestedPosition = position;
      this.content.value = { page, hasEarlier: page.more === true, hasLater: false };
      return;
    }
    const { messages } = await callNode("read", {
      ref: this.ref,
      before: position.messageID,
      limit: contextMessageCount,
    });
    await this.#load(messages[0]?.id ?? position.messageID, messages.length + 2 * pageMessageCount, position);
  }

  async #load(firstID: string, messageCount: number, position?: Position): Promise<void> {
    const [page, earlier] = await Promise.all([
      callNode("read", { ref: this.ref, from: firstID, limit: Math.min(messageCount, maxMessageCount) }),
      callNode("read", { ref: this.ref, before: firstID, limit: 1 }),
    ]);
    this.requestedPosition = position ?? this.requestedPosition;
    this.content.value = { page, hasEarlier: earlier.messages.length > 0, hasLater: page.more === true };
  }
}
