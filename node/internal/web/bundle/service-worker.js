"use strict";(()=>{var n=`<!doctype html>
<html lang="en">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<script>setTimeout(() => location.reload(), 3000)<\/script>
<title>creatura</title>
<body style="margin: 20vh 24px; font: 16px / 1.5 system-ui">
<h1>The node cannot be reached</h1>
<p>On its computer, <code>creatura web</code> starts it. This page retries every 3 seconds.`,i=!1;self.addEventListener("install",e=>{i=self.registration.active!==null,e.waitUntil(self.skipWaiting())});self.addEventListener("activate",e=>{i&&e.waitUntil(o())});self.addEventListener("notificationclick",e=>{e.notification.close(),e.waitUntil(a(e.notification.data))});self.location.protocol==="https:"&&self.addEventListener("fetch",e=>{e.request.mode==="navigate"&&e.respondWith(s(e.request))});async function s(e){let t=await fetch(e).catch(()=>{});return t&&t.status<500?t:new Response(n,{status:503,headers:{"Content-Type":"text/html; charset=utf-8"}})}async function o(){for(let e of await self.clients.matchAll({type:"window"}))e.navigate("/").catch(console.error)}async function a(e){let[t]=await self.clients.matchAll({type:"window",includeUncontrolled:!0});t?(t.postMessage(e),await t.focus()):await self.clients.openWindow(`/${e}`)}})();
