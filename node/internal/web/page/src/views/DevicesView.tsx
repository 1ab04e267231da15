import { useAction } from "../actions";
import { Age, Facts, Heading, Loaded } from "../components/elements";
import { formatTime } from "../format";
import { callNode } from "../node/client";
import { getDeviceID } from "../node/device";
import { useQuery } from "../node/queries";
import type { Device } from "../node/types";

export function DevicesView() {
  const result = useQuery("devices", () => Promise.all([callNode("web.devices", {}), getDeviceID()]));
  const { runAction } = useAction();
  const revokeDevice = (device: Device) =>
    runAction(async () => {
      if (!confirm(`Revoke ${device.name}? It must then be paired again.`)) return "";
      await callNode("web.revoke", { id: device.id });
      return `${device.name} is revoked.`;
    });
  return (
    <>
      <Heading title="Devices" />
      <Loaded result={result}>
        {([devices, ownID]) => (
          <div class="card">
            {devices.map((device) => (
              <div key={device.id} class="item">
                <div>
                  <b>
                    {device.name}
                    {device.id === ownID && " (this browser)"}
                  </b>
                  <Facts
                    items={[
                      device.origin,
                      `paired ${formatTime(device.paired)}`,
                      <span key="seen">
                        seen <Age time={device.last_seen} suffix=" ago" />
                      </span>,
                      <code key="id">{device.id}</code>,
                    ]}
                  />
                </div>
                <button type="button" aria-label={`Revoke ${device.id}`} onClick={() => revokeDevice(device)}>
                  Revoke
                </button>
              </div>
            ))}
          </div>
        )}
      </Loaded>
      <p class="faint">
        To add a phone, run <code>creatura web --origin https://HOST</code> on this page's computer, with the address of
        your TLS proxy, and scan the QR code.
      </p>
    </>
  );
}
