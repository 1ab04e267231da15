package main

import (
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"creatura/cmd/e2e/e2etest"
	"creatura/ledger"
)

const writerCount = 10

// newFilledVessel returns a cell that stores entryCount entries of writerCount cells, and their total size. The
// other cells' homes are deleted.
func (b *bench) newFilledVessel(entryCount int) (*e2etest.Vessel, uint64) {
	fleet := b.growFleet([]*e2etest.Vessel{b.newVessel("cell-0").Init()}, writerCount)
	ledgers := make([]*ledger.Ledger, len(fleet))
	for i, vessel := range fleet {
		ledgers[i] = vessel.OpenLedger()
	}
	var group sync.WaitGroup
	for i, cellLedger := range ledgers {
		if i > 0 {
			cellLedger.OnAppend(func(batch []byte) {
				_, err := ledgers[0].Merge(batch)
				b.requireNoError(err)
			})
		}
		entriesPerWriter := entryCount / writerCount
		workload := e2etest.NewWorkload(b.seed, uint64(i), entriesPerWriter)
		group.Go(func() { b.requireNoError(workload.Fill(cellLedger, entriesPerWriter)) })
	}
	group.Wait()
	ledgerBytes := ledgers[0].Summary().TotalBytes
	b.requireNoError(ledgers[0].BuildIndex(func() bool { return false }))
	b.requireNoError(ledgers[0].Close())
	for i := 1; i < writerCount; i++ {
		b.requireNoError(ledgers[i].Close())
		b.requireNoError(os.RemoveAll(string(fleet[i].Home())))
	}
	return fleet[0], ledgerBytes
}

// fillHome creates a home in directory that works on any computer and listens only on loopback.
func (b *bench) fillHome(directory string) {
	b.requireNoError(os.Mkdir(directory, 0o700))
	vessel, ledgerBytes := b.newFilledVessel(b.entryCount)
	const config = "mdns = false\nlisten = ['/ip4/127.0.0.1/tcp/0']\nmachine_id_file = 'machine-id'\n"
	b.requireNoError(os.CopyFS(directory, os.DirFS(string(vessel.Home()))))
	b.requireNoError(os.WriteFile(filepath.Join(directory, "config.toml"), []byte(config), 0o600))
	b.requireNoError(os.WriteFile(filepath.Join(directory, "machine-id"), []byte(vessel.HardwareID), 0o600))
	fmt.Printf("%d entries, %s. Try: creatura --home %s who\n", b.entryCount, formatMegabytes(int64(ledgerBytes)),
		directory)
}
