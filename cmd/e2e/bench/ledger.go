package main

import (
	"fmt"
	"time"

	"creatura/cmd/e2e/e2etest"
	"creatura/ledger/identity"
	"creatura/node/api"
)

// measureLargeLedger times new cells that sync a large ledger one after another, and then measures them while idle.
func measureLargeLedger(b *bench) {
	source, ledgerBytes := b.newFilledVessel(b.entryCount)
	timeMirror, stopNATS := b.prepareMirror(b.entryCount, int(ledgerBytes)/b.entryCount)
	fleet := []*e2etest.Vessel{source}
	var peakBytes int64
	comparison := e2etest.CompareAlternately(b.peerCount, func() time.Duration {
		joining := b.newVessel(fmt.Sprint("joining-", len(fleet)))
		latency := b.timeInitialSync(source, joining)
		callNode(b, joining.NewClient(), api.Search, api.SearchRequest{Text: "index"})
		peakBytes = max(peakBytes, b.readMemoryBytes(joining.GetStatus().PID, "VmHWM"))
		joining.Run("node", "stop")
		fleet = append(fleet, joining)
		return latency
	}, timeMirror)
	stopNATS()
	name := fmt.Sprintf("catch up %d entries (%s)", b.entryCount, formatMegabytes(int64(ledgerBytes)))
	printJetStreamComparison(name, b.entryCount, comparison)
	verifyLatencies := b.timeSignatureChecks()
	speedup := verifyLatencies.divideBy(comparison.Own) * float64(b.entryCount)
	printResult("checking every signature, on one core", verifyLatencies.formatRate(1),
		fmt.Sprintf("%.1fx (target 20x)", speedup))
	printResult("peak resident, catching up and indexing", formatMegabytes(peakBytes), "target 300 MB")
	printResult(
		"peak resident, serving that",
		formatMegabytes(b.readMemoryBytes(source.GetStatus().PID, "VmHWM")),
		"target 150 MB",
	)

	measureIdleNode(b, fleet)
	for _, vessel := range fleet[1:] {
		vessel.Run("node", "stop")
	}
	last := fleet[len(fleet)-1]
	b.reportDiskUsage(last, ledgerBytes)
	measureViews(b, source, last)
}

// measureIdleNode measures the memory, CPU time and network traffic of the last node of fleet.
func measureIdleNode(b *bench, fleet []*e2etest.Vessel) {
	b.waitForStableDigests(fleet)
	time.Sleep(b.idleDuration) // for the dial backoff of the offline cells to grow
	last := fleet[len(fleet)-1]
	pid := last.GetStatus().PID
	initialBytes := b.readLoopbackBytes()
	cpuPercent := b.measureCPUPercent(pid, b.idleDuration)
	bytesPerSecond := 2 * float64(b.readLoopbackBytes()-initialBytes) / float64(len(fleet)) / b.idleDuration.Seconds()
	peerCount := callNode(b, last.NewClient(), api.Who, api.WhoRequest{}).ReachableCount - 1
	resident := formatMegabytes(b.readMemoryBytes(pid, "VmRSS"))
	printResult(fmt.Sprintf("idle, with %d peers", peerCount),
		fmt.Sprintf("%s, %.2f%%, %.0f B/s", resident, cpuPercent, bytesPerSecond),
		"target 60 MB, 0.5% of a core, 1000 B/s in and out")
}

// reportDiskUsage reports the size of the store of vessel relative to ledgerBytes, the size of its entries.
func (b *bench) reportDiskUsage(vessel *e2etest.Vessel, ledgerBytes uint64) {
	ratio := float64(b.sumDiskBytes(vessel.Home().StoreDirectory())) / float64(ledgerBytes)
	printResult("on disk", fmt.Sprintf("%.2fx the entries' bytes", ratio), "target 1.5x")
}

func (b *bench) timeSignatureChecks() samples {
	var latencies samples
	secrets, err := identity.NewSecrets()
	b.requireNoError(err)
	keys, err := secrets.ParseKeys()
	b.requireNoError(err)
	signed, err := identity.AppendSignature(keys.Signer, "bench", make([]byte, 130))
	b.requireNoError(err)
	for range 2000 {
		latencies.measure(func() { b.requireNoError(keys.Public.Signing.Verify("bench", signed)) })
	}
	return latencies
}

// timeInitialSync times from `cell accept` until joining stores, decrypts and lists everything that source does.
func (b *bench) timeInitialSync(source, joining *e2etest.Vessel) time.Duration {
	joining.Run("cell", "request", "--out", source.Path("request"))
	source.Run("cell", "endorse", "--request", "request", "--out", joining.Path("endorsement"))
	entryCount := source.GetDigest().EntryCount
	expectedClaimCount := len(source.ListWork())
	startedAt := time.Now()
	joining.Run("cell", "accept", "--endorsement", "endorsement")
	node := joining.NewClient()
	b.waitUntil(20*time.Millisecond, func() bool {
		digest := callNode(b, node, api.GetDigest, api.None{})
		return digest.EntryCount >= entryCount+2 && digest.LockedCount == 0 // including its own key wrap and Hello
	})
	claimCount := len(callNode(b, node, api.Who, api.WhoRequest{}).Work)
	if claimCount != expectedClaimCount || entryCount < uint64(b.entryCount) {
		b.Fatalf("with %d entries, the joining cell lists %d claims and the source %d", entryCount, claimCount,
			expectedClaimCount)
	}
	return time.Since(startedAt)
}
