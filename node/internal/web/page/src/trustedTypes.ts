// The only Trusted Types policy that the page's security policy allows.

export const workerURL = "/service-worker.js";

interface Policy {
  createScriptURL(url: string): string;
  createScript(text: string): string;
}

declare const trustedTypes: { createPolicy(name: string, rules: Policy): Policy } | undefined;

const rules: Policy = {
  createScriptURL: () => workerURL,
  // The browser compares the hash of text with those in the security policy before it executes it.
  createScript: (text) => text,
};

export const trustedTypesPolicy =
  typeof trustedTypes === "undefined" ? rules : trustedTypes.createPolicy("page", rules);
