// Package simulation runs real ledgers and the real anti-entropy over a simulated network with a virtual clock. It
// contains only tests.
//
// One seed determines a whole run, including its keys:
//
//	go test ./gossip/simulation -first 4711 -seeds 1 -v
package simulation
