// Data that is loaded again whenever the node's state changes.

import { useLayoutEffect, useState } from "preact/hooks";
import { ConnectionError } from "./client";

export interface QueryResult<Data> {
  data?: Data | undefined;
  error?: Error | undefined;
}

interface QueryOptions {
  /** Limits how often a change reloads a query that is costly for the node. */
  minIntervalMs?: number;
  /** Keeps the data of the previous key until that of the new one has arrived. */
  keepsPrevious?: boolean;
}

const listeners = new Set<() => void>();

export function refreshQueries(): void {
  for (const listener of listeners) listener();
}

/** Runs load now and after each change. key must identify all that load depends on. */
export function useQuery<Data>(key: string, load: () => Promise<Data>, options: QueryOptions = {}): QueryResult<Data> {
  const { minIntervalMs = 0, keepsPrevious = false } = options;
  const [result, setResult] = useState<QueryResult<Data> & { key?: string }>({});

  useLayoutEffect(() => {
    let isMounted = true;
    let isLoading = false;
    let isOutdated = false;
    let nextLoadAt = 0;
    let timer: ReturnType<typeof setTimeout> | undefined;
    const reload = async () => {
      isOutdated = true;
      if (isLoading) return;
      isLoading = true;
      while (isMounted && isOutdated && performance.now() >= nextLoadAt) {
        isOutdated = false;
        try {
          const data = await load();
          nextLoadAt = performance.now() + minIntervalMs;
          if (isMounted) setResult({ key, data });
        } catch (error) {
          // Without a connection the old data stays, and the frame says that it is stale.
          if (isMounted && !(error instanceof ConnectionError)) setResult({ key, error: error as Error });
        }
      }
      isLoading = false;
      clearTimeout(timer);
      if (isMounted && isOutdated && Number.isFinite(nextLoadAt))
        timer = setTimeout(reload, nextLoadAt - performance.now());
    };
    listeners.add(reload);
    void reload();
    return () => {
      isMounted = false;
      clearTimeout(timer);
      listeners.delete(reload);
    };
  }, [key]);

  return result.key === key || keepsPrevious ? result : {};
}
