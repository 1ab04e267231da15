import { signal } from "@preact/signals";
import { compareNames } from "../collections";
import { Age, EmptyState, Heading, Loaded, Table } from "../components/elements";
import { formatCompact } from "../format";
import { callNode } from "../node/client";
import { getMachineName } from "../node/fleet";
import { useQuery } from "../node/queries";
import type { Cell, Peer } from "../node/types";
import { LastSeen } from "./BoardView";
import type { ViewProps } from "./props";

const connectionKinds = ["direct", "relayed", "unreachable"] as const;
const maxLabelLength = 24;

const narrowQuery = matchMedia("(max-width: 760px)");
const isNarrow = signal(narrowQuery.matches);
narrowQuery.addEventListener("change", (event) => {
  isNarrow.value = event.matches;
});

function getPeerName(peer: Peer): string {
  return getMachineName(peer.cell, peer.name || (peer.hub ? "hub " : "") + peer.peer.slice(-6));
}

function getConnectionKind(peer: Peer): (typeof connectionKinds)[number] {
  if (!peer.connected) return "unreachable";
  return peer.relayed ? "relayed" : "direct";
}

function formatRoundTrip({ round_trip_ms: roundTripMs }: Peer): string {
  return roundTripMs ? `${roundTripMs.toFixed(roundTripMs < 10 ? 1 : 0)} ms` : "";
}

function formatLag({ behind, ahead }: Peer): string {
  if (behind === undefined) return "";
  const parts = [behind && `${formatCompact(behind)} behind`, ahead && `${formatCompact(ahead)} ahead`];
  return parts.filter(Boolean).join(", ") || "in sync";
}

export function MeshView({ fleet: { cells } }: ViewProps) {
  const result = useQuery("status", () => callNode("status", {}));
  return (
    <>
      <Heading title="Mesh" />
      <Loaded result={result}>
        {({ peers }) =>
          peers.length === 0 ? (
            <EmptyState title="This cell has no peers">
              <code>creatura invite</code> adds another computer.
            </EmptyState>
          ) : (
            <Peers peers={peers.toSorted((a, b) => compareNames(getPeerName(a), getPeerName(b)))} cells={cells} />
          )
        }
      </Loaded>
    </>
  );
}

function Peers({ peers, cells }: { peers: Peer[]; cells: Cell[] }) {
  const rows = peers.map((peer) => {
    const cell = cells.find((candidate) => candidate.cell === peer.cell);
    const kind = getConnectionKind(peer);
    return {
      key: peer.peer,
      cells: [
        <b key="name">{getPeerName(peer)}</b>,
        <span key="kind" class={`connection ${kind}`}>
          {kind}
        </span>,
        formatRoundTrip(peer),
        formatLag(peer),
        peer.last_sync && <Age key="age" time={peer.last_sync} suffix=" ago" />,
        peer.problem || (cell && !cell.reachable && <LastSeen key="seen" cell={cell} />),
      ],
    };
  });
  return (
    <>
      <div class="card">
        <Graph peers={peers} selfName={getMachineName(cells.find((cell) => cell.self)?.cell)} />
      </div>
      <p class="legend">
        {connectionKinds.map((kind) => (
          <span key={kind} class={`connection ${kind}`}>
            {kind}
          </span>
        ))}
      </p>
      <div class="card">
        <Table titles={["Peer", "Link", "Round trip", "Lag", "Last sync", "Note"]} rows={rows} />
      </div>
    </>
  );
}

function Graph({ peers, selfName }: { peers: Peer[]; selfName: string }) {
  const width = isNarrow.value ? 440 : 800;
  const center = { x: width / 2, y: 215 };
  const vertices = peers.map((peer, index) => {
    const angle = (2 * Math.PI * index) / peers.length - (peers.length > 2 ? Math.PI / 2 : 0);
    return { peer, x: center.x + 0.38 * width * Math.cos(angle), y: center.y + 160 * Math.sin(angle) };
  });
  return (
    <svg
      class="mesh"
      viewBox={`0 0 ${width} 440`}
      role="img"
      aria-label="This cell's links, which the table below lists"
    >
      {vertices.map(({ peer, x, y }) => (
        <line key={peer.peer} class={getConnectionKind(peer)} x1={center.x} y1={center.y} x2={x} y2={y} />
      ))}
      {vertices.map(({ peer, x, y }) => {
        const labelY = y < center.y - 1 ? -40 : 32;
        return (
          <g key={peer.peer} class={`peer ${getConnectionKind(peer)}`} transform={`translate(${x} ${y})`}>
            {peer.hub ? <rect x={-12} y={-12} width={24} height={24} rx={6} /> : <circle r={12} />}
            <text class="name" y={labelY}>
              {getPeerName(peer).slice(0, maxLabelLength)}
            </text>
            <text y={labelY + 16}>
              {peer.connected ? [formatRoundTrip(peer), formatLag(peer)].filter(Boolean).join(" · ") : "unreachable"}
            </text>
          </g>
        );
      })}
      <g class="peer self" transform={`translate(${center.x} ${center.y})`}>
        <circle r={17} />
        <text class="name" y={37}>
          {selfName.slice(0, maxLabelLength)}
        </text>
        <text y={53}>this machine</text>
      </g>
    </svg>
  );
}
