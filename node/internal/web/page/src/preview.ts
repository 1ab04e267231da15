// Previews of Markdown as one line of plain text. The node truncates a summary or an excerpt and removes its line
// breaks, so it is no longer valid Markdown, and a parser would leave the syntax of each incomplete element in it.

/** Bounds the work of the patterns below. No row is wide enough for more. */
const maxSourceLength = 400;

/** Matches at the ellipsis of a truncated text, in place of a closing delimiter. */
const truncation = "(?=…$)";
const wordCharacter = String.raw`[\p{L}\p{N}]`;

/** Each alternative captures the text that it keeps. Nothing in `literal` and `code` is syntax. */
const syntaxPattern = new RegExp(
  [
    String.raw`\\(?<literal>[!-/:-@\[-\x60{-~])`,
    String.raw`(?<fence>\x60{3,}|~{3,})(?:[\w+#-]*(?=\s|…$))?(?<code>[^]*?)(?:\k<fence>|(?![^]))`,
    String.raw`(?<ticks>\x60{1,2})(?<code>[^\x60][^]*?)(?:\k<ticks>|${truncation})`,
    String.raw`<(?<literal>(?:https?|mailto):[^\s<>]+)>`,
    String.raw`!?\[(?<content>[^\[\]]*)\]\((?:[^\s()]|\([^\s()]*\))*(?: "[^"]*")?(?:\)|${truncation})`,
    String.raw`(?<strong>\*\*\*?|~~)(?<content>[^\s*/][^]*?)(?:(?<!\s)\k<strong>(?!\*)|${truncation})`,
    // An asterisk after a slash is part of a glob.
    String.raw`(?<!${wordCharacter}|[*_/])(?<emphasis>\*|__?)(?<content>[^\s*_][^]*?)(?<![\s/])\k<emphasis>(?!${wordCharacter}|[*_])`,
    // A thematic break, the underline of a heading, or the second line of a table.
    String.raw`(?<=^|\n)[-=*_|: ]{3,}(?=\n|$)`,
    // The markers of quotes and list items.
    String.raw`(?<=^|\n) *(?:> *|[-*+] +)+`,
    String.raw`(?<=^|\s)#{1,6} `,
  ].join("|"),
  "gu",
);

function removeSyntax(text: string): string {
  return text.replace(syntaxPattern, (...args) => {
    const { literal, code, content = "" }: Record<string, string | undefined> = args.at(-1);
    return literal ?? code ?? removeSyntax(content);
  });
}

/** Returns the start of markdown, which may be truncated at either end, as one line without Markdown syntax. */
export function formatPreview(markdown: string): string {
  const source = markdown.length > maxSourceLength ? `${markdown.slice(0, maxSourceLength)}…` : markdown;
  return removeSyntax(source).replace(/\s+/g, " ").trim();
}
