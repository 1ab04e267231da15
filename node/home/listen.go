package home

import (
	"context"
	"fmt"
	"net"
	"os"
	"strconv"
	"strings"

	"creatura/ledger/disk"
)

// maxPortRetryCount bounds the search for a port that is free for both TCP and UDP.
const maxPortRetryCount = 10

// ChooseListenAddrs returns TCP and QUIC multiaddrs for all interfaces. It reuses the home's previous port if that is
// free, so that the addresses that peers have stored stay valid.
func (h Home) ChooseListenAddrs(ctx context.Context) ([]string, error) {
	port, err := h.choosePort(ctx)
	if err != nil {
		return nil, err
	}
	hosts := []string{"/ip4/0.0.0.0"}
	if hasIPv6(ctx) {
		hosts = append(hosts, "/ip6/::")
	}
	var addrs []string
	for _, host := range hosts {
		addrs = append(addrs, fmt.Sprintf("%s/tcp/%d", host, port), fmt.Sprintf("%s/udp/%d/quic-v1", host, port))
	}
	return addrs, nil
}

func (h Home) choosePort(ctx context.Context) (int, error) {
	// A missing or invalid file yields port 0, which selects any port.
	content, _ := os.ReadFile(h.joinPath(portFile))
	previousPort, _ := strconv.Atoi(strings.TrimSpace(string(content)))
	port, err := probePort(ctx, previousPort)
	for retryCount := 0; err != nil && retryCount < maxPortRetryCount; retryCount++ {
		port, err = probePort(ctx, 0)
	}
	if err != nil {
		return 0, err
	}
	if port != previousPort {
		if err := disk.WriteFile(h.joinPath(portFile), fmt.Appendln(nil, port), 0o600); err != nil {
			return 0, err
		}
	}
	return port, nil
}

// probePort binds and releases port for both TCP and UDP, and returns it. Port 0 selects an ephemeral port.
func probePort(ctx context.Context, port int) (int, error) {
	var config net.ListenConfig
	tcpListener, err := config.Listen(ctx, "tcp", ":"+strconv.Itoa(port))
	if err != nil {
		return 0, err
	}
	defer tcpListener.Close()
	boundPort := tcpListener.Addr().(*net.TCPAddr).Port
	udpConn, err := config.ListenPacket(ctx, "udp", ":"+strconv.Itoa(boundPort))
	if err != nil {
		return 0, err
	}
	defer udpConn.Close()
	return boundPort, nil
}

func hasIPv6(ctx context.Context) bool {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp6", "[::1]:0")
	if err != nil {
		return false
	}
	defer listener.Close()
	return true
}
