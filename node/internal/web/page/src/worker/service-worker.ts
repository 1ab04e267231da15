// Shows the page when a notification is clicked, and retries a load of the page that failed. It caches nothing.

declare const self: ServiceWorkerGlobalScope;

const retryDocument = `<!doctype html>
<html lang="en">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<script>setTimeout(() => location.reload(), 3000)</script>
<title>creatura</title>
<body style="margin: 20vh 24px; font: 16px / 1.5 system-ui">
<h1>The node cannot be reached</h1>
<p>On its computer, <code>creatura web</code> starts it. This page retries every 3 seconds.`;

let replacesWorker = false;

self.addEventListener("install", (event) => {
  replacesWorker = self.registration.active !== null;
  event.waitUntil(self.skipWaiting());
});

// The replaced worker may be that of another program that had the port, so the documents that it served are reloaded.
self.addEventListener("activate", (event) => {
  if (replacesWorker) event.waitUntil(reloadWindows());
});

self.addEventListener("notificationclick", (event) => {
  event.notification.close();
  event.waitUntil(showLink(event.notification.data));
});

// An installed app on a phone has no reload button, so a proxy's error page would stay until the app is closed.
if (self.location.protocol === "https:") {
  self.addEventListener("fetch", (event) => {
    if (event.request.mode === "navigate") event.respondWith(loadDocument(event.request));
  });
}

async function loadDocument(request: Request): Promise<Response> {
  const response = await fetch(request).catch(() => undefined);
  if (response && response.status < 500) return response;
  return new Response(retryDocument, { status: 503, headers: { "Content-Type": "text/html; charset=utf-8" } });
}

async function reloadWindows(): Promise<void> {
  for (const client of await self.clients.matchAll({ type: "window" })) {
    // The navigation waits for the activation, so the activation must not wait for it.
    client.navigate("/").catch(console.error);
  }
}

async function showLink(link: string): Promise<void> {
  const [client] = await self.clients.matchAll({ type: "window", includeUncontrolled: true });
  if (client) {
    client.postMessage(link);
    await client.focus();
  } else {
    await self.clients.openWindow(`/${link}`);
  }
}

export {};
