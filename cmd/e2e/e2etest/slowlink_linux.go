package e2etest

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"time"

	"golang.org/x/sys/unix"

	"creatura/ledger/ledgertest"
)

// maxQueueDelay is the length of a link's queue, beyond which it drops packets, as a home router does.
const maxQueueDelay = 100 * time.Millisecond

// SlowLink is a point-to-point IP link that is emulated in this process, because not every kernel has netem.
type SlowLink struct {
	BitsPerSecond int
	RoundTrip     time.Duration
}

// OpenTUN creates the network device name in this process's namespace, and returns its packets as a file.
func OpenTUN(t ledgertest.T, name string) *os.File {
	fd, err := unix.Open("/dev/net/tun", unix.O_RDWR|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	ledgertest.RequireNoError(t, err)
	request, err := unix.NewIfreq(name)
	ledgertest.RequireNoError(t, err)
	request.SetUint16(unix.IFF_TUN | unix.IFF_NO_PI)
	ledgertest.RequireNoError(t, unix.IoctlIfreq(fd, unix.TUNSETIFF, request))
	device := os.NewFile(uintptr(fd), name)
	t.Cleanup(func() { _ = device.Close() })
	return device
}

// CreateNamespaces returns two new network namespaces that only the link connects. It must run under .ci/isolate.
func (l SlowLink) CreateNamespaces(t ledgertest.T) (namespaces [2]string) {
	if os.Getenv("CREATURA_TEST_ISOLATED") == "" {
		t.Fatalf("a slow link needs .ci/isolate")
	}
	const script = `ip netns add $0; ip link set $0 netns $0; ip -n $0 addr add $1/24 dev $0
		ip -n $0 link set $0 up; ip -n $0 link set lo up`
	var devices [2]*os.File
	for i := range devices {
		namespaces[i] = "slow" + rand.Text()[:8]
		devices[i] = OpenTUN(t, namespaces[i])
		address := fmt.Sprint("10.8.0.", i+1)
		output, err := exec.CommandContext(context.Background(), "sh", "-ec", script, namespaces[i], address).
			CombinedOutput()
		if err != nil {
			t.Fatalf("creating a namespace: %v: %s", err, output)
		}
	}
	go l.forwardPackets(devices[1], devices[0])
	go l.forwardPackets(devices[0], devices[1])
	return namespaces
}

// forwardPackets runs until source is closed.
func (l SlowLink) forwardPackets(destination, source *os.File) {
	type packet struct {
		data      []byte
		arrivesAt time.Time
	}
	inFlight := make(chan packet, 1<<14)
	defer close(inFlight)
	go func() {
		for next := range inFlight {
			time.Sleep(time.Until(next.arrivesAt))
			_, _ = destination.Write(next.data)
		}
	}()
	var busyUntil time.Time
	for {
		buffer := make([]byte, 1500)
		packetBytes, err := source.Read(buffer)
		if err != nil {
			return
		}
		queueDelay := max(0, time.Until(busyUntil))
		if queueDelay > maxQueueDelay {
			continue
		}
		busyUntil = time.Now().Add(queueDelay + time.Duration(8*packetBytes)*time.Second/time.Duration(l.BitsPerSecond))
		inFlight <- packet{data: buffer[:packetBytes], arrivesAt: busyUntil.Add(l.RoundTrip / 2)}
	}
}
