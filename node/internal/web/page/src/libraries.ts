// Loads the scripts that the first view does not need. Each runs as an inline script, which the browser executes only
// if the document's security policy has its hash. So neither a cache nor a program that takes the port can replace one.

import { downloadBundleFile } from "./node/client";
import { trustedTypesPolicy } from "./trustedTypes";

/** The exports of each library. build.ts and document.go have the same names. */
interface Libraries {
  markdown: typeof import("./components/markdownParser");
  signer: typeof import("./control/signer");
}

/** Returns a function that loads the library called name once. After a failure, its next call tries again. */
export function createLibraryLoader<Name extends keyof Libraries>(name: Name): () => Promise<Libraries[Name]> {
  let library: Promise<Libraries[Name]> | undefined;
  return () => {
    library ??= loadLibrary(name).catch((error) => {
      library = undefined;
      throw error;
    });
    return library;
  };
}

async function loadLibrary<Name extends keyof Libraries>(name: Name): Promise<Libraries[Name]> {
  // build.ts makes each library assign its exports to its script element.
  const script: HTMLScriptElement & { exports?: Libraries[Name] } = document.createElement("script");
  script.text = trustedTypesPolicy.createScript(await downloadBundleFile(`${name}.js`));
  document.head.append(script);
  script.remove();
  if (!script.exports) throw new Error(`${name}.js does not belong to this version of the page; reload the page`);
  return script.exports;
}
