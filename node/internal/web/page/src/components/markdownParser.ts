import createParser from "markdown-it";

export const parser = createParser({ html: false, linkify: true });
