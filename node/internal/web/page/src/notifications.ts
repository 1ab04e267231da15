// Browser notifications for new inbox items while the page is open, and the service worker that shows them.

import { effect, signal } from "@preact/signals";
import { fleet, getMachineName } from "./node/fleet";
import { type InboxItem, isPrompt } from "./node/types";
import { formatLink } from "./router";
import { trustedTypesPolicy, workerURL } from "./trustedTypes";

const storageKey = "notifications";
/** More notifications than this are merged into one, except those of prompts. */
const maxSeparateCount = 3;
const mergedTag = "merged";

export const supportsNotifications = "Notification" in window && "serviceWorker" in navigator;
// Notification.permission is read last, because it blocks on the browser process.
export const hasNotifications = signal(
  supportsNotifications && localStorage.getItem(storageKey) === "on" && Notification.permission === "granted",
);

/** A phone's browser shows notifications only through a service worker. */
export async function registerWorker(): Promise<ServiceWorkerRegistration> {
  await navigator.serviceWorker.register(trustedTypesPolicy.createScriptURL(workerURL));
  return navigator.serviceWorker.ready;
}

export async function toggleNotifications(): Promise<string> {
  const isEnabling = !hasNotifications.value;
  if (isEnabling && (await Notification.requestPermission()) !== "granted") {
    throw new Error("the browser blocks notifications; allow them in its settings for this site");
  }
  if (isEnabling) await registerWorker();
  localStorage.setItem(storageKey, isEnabling ? "on" : "off");
  hasNotifications.value = isEnabling;
  return isEnabling ? "New items will notify you while this page is open." : "Notifications are off.";
}

/** Shows newItems, and closes the notifications of what is not among items, the whole inbox. */
async function updateNotifications(newItems: InboxItem[], items: InboxItem[]): Promise<void> {
  const registration = await registerWorker();
  const notifications = await registration.getNotifications();
  const tags = new Set([...notifications.map(({ tag }) => tag), ...newItems.map(({ key }) => key)]);
  const mergeable = items.filter((item) => !isPrompt(item));
  const isMerged = tags.has(mergedTag)
    ? mergeable.length > 0
    : mergeable.filter(({ key }) => tags.has(key)).length > maxSeparateCount;
  const keptTags = new Set(
    isMerged ? [mergedTag, ...items.filter(isPrompt).map(({ key }) => key)] : items.map(({ key }) => key),
  );
  for (const notification of notifications) {
    if (!keptTags.has(notification.tag)) notification.close();
  }
  if (isMerged && !newItems.every(isPrompt)) {
    await registration.showNotification(`${items.length} items need you`, {
      tag: mergedTag,
      icon: "/icon.png",
      data: formatLink("inbox"),
    });
  }
  for (const item of newItems.filter(({ key }) => keptTags.has(key))) {
    await registration.showNotification(`${getMachineName(item.cell, item.name)}: ${item.kind}`, {
      body: item.goal || item.summary,
      tag: item.key,
      icon: "/icon.png",
      data: formatLink("inbox", { id: item.id }),
    });
  }
}

export function startNotifications(): void {
  if (!supportsNotifications) return;
  navigator.serviceWorker.onmessage = (event) => {
    location.hash = event.data;
  };
  let knownKeys: Set<string> | undefined;
  let pendingUpdate = Promise.resolve();
  effect(() => {
    if (!fleet.value) return;
    const items = fleet.value.board.inbox ?? [];
    const currentKeys = new Set(items.map((item) => item.key));
    const previousKeys = knownKeys ?? currentKeys;
    knownKeys = currentKeys;
    if (!hasNotifications.peek() || currentKeys.symmetricDifference(previousKeys).size === 0) return;
    const newItems = items.filter((item) => !previousKeys.has(item.key));
    pendingUpdate = pendingUpdate.then(() => updateNotifications(newItems, items)).catch(console.error);
  });
}
