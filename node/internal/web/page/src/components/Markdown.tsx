// Markdown as elements. It uses only the parser of markdown-it, so no HTML string is ever made, and no image loads.

import { signal } from "@preact/signals";
import type { MarkdownIt, Token } from "markdown-it";
import { type ComponentChild, type ComponentChildren, h } from "preact";
import { useMemo } from "preact/hooks";
import { createLibraryLoader } from "../libraries";
import { useQuery } from "../node/queries";
import { ExternalLink, Loaded } from "./elements";

/** Captures a mention by the same rule as the node. */
const mentionPattern = /(?<![\p{L}\p{N}_./@-])(@[\p{L}\p{N}_](?:[\p{L}\p{M}\p{N}_.@-]*[\p{L}\p{M}\p{N}_])?)/u;

const loadLibrary = createLibraryLoader("markdown");
const parser = signal<MarkdownIt>();

async function loadParser(): Promise<void> {
  parser.value = (await loadLibrary()).parser;
}

/** Renders its children once the parser has loaded, so that a view can measure its Markdown in its first layout. */
export function MarkdownProvider({ children }: { children: ComponentChildren }) {
  return parser.value ? children : <ParserLoader />;
}

function ParserLoader() {
  return <Loaded result={useQuery("parser", loadParser)}>{() => null}</Loaded>;
}

/** mentions has the names that the node resolved. Only those are highlighted. */
export function Markdown({ text, mentions = [] }: { text: string; mentions?: string[] }) {
  return useMemo(() => {
    if (!parser.value) throw new Error("Markdown must be rendered inside a MarkdownProvider");
    const mentionTexts = new Set(mentions.map((name) => `@${name.toLowerCase()}`));
    return <div class="markdown">{renderTokens(parser.value.parse(text, {}), mentionTexts)}</div>;
  }, [text, mentions.join(" ")]);
}

function renderTokens(tokens: Token[], mentionTexts: Set<string>): ComponentChild[] {
  const ancestors: { opening: Token; siblings: ComponentChild[] }[] = [];
  let children: ComponentChild[] = [];
  for (const token of tokens) {
    if (token.nesting > 0) {
      ancestors.push({ opening: token, siblings: children });
      children = [];
      continue;
    }
    const closed = token.nesting < 0 ? ancestors.pop() : undefined;
    if (closed) {
      closed.siblings.push(renderContainer(closed.opening, children));
      children = closed.siblings;
    } else {
      children.push(renderLeaf(token, mentionTexts));
    }
  }
  return children;
}

function getAttribute(token: Token, name: string): string {
  return String(token.attrGet(name) ?? "");
}

function renderContainer(opening: Token, children: ComponentChild[]): ComponentChild {
  if (opening.hidden) return children;
  if (opening.type === "link_open") return <ExternalLink url={getAttribute(opening, "href")}>{children}</ExternalLink>;
  if (opening.type === "heading_open") return <h3>{children}</h3>;
  if (opening.tag === "ol") return <ol start={Number(getAttribute(opening, "start") || 1)}>{children}</ol>;
  return h(opening.tag, null, children);
}

function renderLeaf(token: Token, mentionTexts: Set<string>): ComponentChild {
  switch (token.type) {
    case "inline":
      return renderTokens(token.children ?? [], mentionTexts);
    case "fence":
    case "code_block":
      return (
        <pre>
          <code>{token.content}</code>
        </pre>
      );
    case "code_inline":
      return <code>{token.content}</code>;
    case "softbreak":
    case "hardbreak":
      return <br />;
    case "hr":
      return <hr />;
    case "image":
      return (
        <ExternalLink url={getAttribute(token, "src")}>
          [image: {token.content || getAttribute(token, "src")}]
        </ExternalLink>
      );
    default:
      return token.content
        .split(mentionPattern)
        .map((part) => (mentionTexts.has(part.toLowerCase()) ? h("b", { class: "mention" }, part) : part));
  }
}
