package transport

import "testing"

func FuzzParsePeerRoundTrip(f *testing.F) {
	const suffix = "/p2p/QmYyQSo1c1Ym7orWxLYvCrM2EmxFTANf8wXmmE7DWjhx5N"
	f.Add(" /ip4/192.0.2.7/tcp/\n4100" + suffix)
	f.Add("/dns/hub.example/tcp/443/wss" + suffix + "/p2p-circuit" + suffix)
	f.Fuzz(func(t *testing.T, text string) {
		info, err := ParsePeer(text)
		if err != nil {
			return
		}
		formatted := FormatFullAddrs(info.ID, info.Addrs)
		if addrs := ParsePeers(formatted)[info.ID]; len(addrs) != 1 || addrs[0].String() != info.Addrs[0].String() {
			t.Errorf("%q parses to %v, expected %v", formatted, addrs, info.Addrs)
		}
	})
}
