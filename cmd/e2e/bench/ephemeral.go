package main

import (
	"fmt"
	"slices"
	"time"

	"creatura/cmd/e2e/e2etest"
	"creatura/ledger"
	"creatura/ledger/entry"
	"creatura/ledger/id"
	"creatura/ledger/identity"
	"creatura/ledger/ledgertest"
	"creatura/ledger/memory"
	"creatura/ledger/work"
	"creatura/node/api"
)

const joinRoundCount = 7

// measureReporterJoin times reporters that join a large ledger, until the member's who lists their work.
func measureReporterJoin(b *bench) {
	member, _ := b.newFilledVessel(b.entryCount)
	token := member.CreateInvite("--reusable", "--ephemeral")
	member.Run("who")
	var latencies samples
	var maxBytes int64
	for i := range joinRoundCount {
		initialBytes := b.readLoopbackBytes()
		reporter := b.newVessel(fmt.Sprint("job-", i))
		latencies.measure(func() { b.joinAndReport(member, reporter, token) })
		time.Sleep(time.Second) // for any transfer that follows the join
		maxBytes = max(maxBytes, b.readLoopbackBytes()-initialBytes)
		reporter.Run("cell", "leave")
	}
	printResult(
		fmt.Sprintf("a reporter is in who, on %d entries", b.entryCount),
		latencies.formatWithMax(),
		"target 1000 ms",
	)
	printResult("its traffic, both ways, with headers", fmt.Sprintf("%d kB at most", maxBytes/1000), "target 100 kB")
}

func (b *bench) joinAndReport(member, joining *e2etest.Vessel, token string) {
	joining.Run("join", token, "--name", joining.Name)
	goal := "Work of " + joining.Name
	joining.Claim(goal)
	node := member.NewClient()
	b.waitUntil(2*time.Millisecond, func() bool {
		return slices.ContainsFunc(callNode(b, node, api.Who, api.WhoRequest{}).Work, func(row api.Work) bool {
			return row.Goal == goal && row.State == api.StateWorking
		})
	})
}

// measurePastCells compares fleets of two members that had no, some and many ephemeral cells.
func measurePastCells(b *bench) {
	pastCounts := []int{0, b.entryCount / 1000, b.entryCount / 100}
	var fleets [][]*e2etest.Vessel
	for _, pastCount := range pastCounts {
		fleet := b.growFleet([]*e2etest.Vessel{b.newVessel("cell-0").Init()}, 2)
		ledgerBytes := b.addPastReporters(fleet[0], pastCount)
		fmt.Printf(" %d past cells\n", pastCount)
		printResult("trust records and entries", fmt.Sprintf("%d kB", ledgerBytes/1000), "")
		b.waitForStableDigests(fleet)
		if pastCount != pastCounts[1] {
			measureIdleNode(b, fleet)
			fleets = append(fleets, fleet)
		}
		for _, vessel := range fleet {
			vessel.Run("node", "stop")
		}
	}
	fmt.Printf(" none, and %d\n", pastCounts[2])
	var commandJobs, joinJobs [2][]job
	for i, fleet := range fleets {
		fleet[0].Run("peer", "add", fleet[1].StartNode().Addrs[0])
		commandJobs[i] = append(b.newCommonJobs(fleet[0]), b.newCommandJobs(fleet[0],
			command{name: "cell list", args: splitArgs("cell list")},
			command{name: "cell sync", args: splitArgs("cell sync")})...)
		joinJobs[i] = b.newJoinJobs(fleet[0])
	}
	b.compareJobs(b.roundCount, commandJobs[0], commandJobs[1], "target 1.2x")
	b.compareJobs(joinRoundCount, joinJobs[0], joinJobs[1], "target 1.2x")
}

// newJoinJobs returns a job in which a reporter joins, and one in which a member does.
func (b *bench) newJoinJobs(owner *e2etest.Vessel) []job {
	joinCount := 0
	newJob := func(name, token string) job {
		var joining *e2etest.Vessel
		run := func() {
			joinCount++
			joining = b.newVessel(fmt.Sprint("joining-", joinCount))
			b.joinAndReport(owner, joining, token)
		}
		return job{name: name, run: run, afterRun: func() {
			joining.Run("cell", "sync")
			joining.Run("cell", "leave")
		}}
	}
	reporterToken := owner.CreateInvite("--reusable", "--ephemeral")
	memberToken := owner.CreateInvite("--reusable", "--role", "member")
	return []job{newJob("a reporter joins and is in who", reporterToken), newJob("the same for a member", memberToken)}
}

// addPastReporters adds the records and entries of reporterCount jobs, one every ten minutes up to a day ago, to the
// stopped ledger of sponsor. It returns the size of that ledger.
func (b *bench) addPastReporters(sponsor *e2etest.Vessel, reporterCount int) uint64 {
	const jobInterval = 10 * time.Minute
	owner, err := sponsor.Home().LoadOwner()
	b.requireNoError(err)
	inviteKeys := ledgertest.NewKeys(b)
	delegation, err := identity.SignRecord(owner.GetOwnerKeys().Fleet(), owner.Keys, &identity.Delegation{
		InviteKey: inviteKeys.Public.Signing, Role: identity.RoleReporter, RetireTimeout: jobInterval,
	})
	b.requireNoError(err)
	target := sponsor.OpenLedger()
	_, err = target.AddRecords(delegation)
	b.requireNoError(err)
	workload := e2etest.NewWorkload(b.seed, 0, 0)
	for i := range reporterCount {
		startedAt := time.Now().Add(-24*time.Hour - time.Duration(reporterCount-i)*jobInterval)
		keys := ledgertest.NewKeys(b)
		name := fmt.Sprint("runner-", i)
		b.admitReporter(target, keys, inviteKeys, name, startedAt)
		_, err := target.Merge(b.buildJobLog(target, keys, workload, name, startedAt))
		b.requireNoError(err)
		trust := target.Trust()
		departure := trust.NewDeparture(trust.Member(keys.Cell()), startedAt.Add(jobInterval))
		record, err := identity.SignRecord(trust.Fleet(), keys, departure)
		b.requireNoError(err)
		_, err = target.AddRecords(record)
		b.requireNoError(err)
	}
	ledgerBytes := target.Summary().TotalBytes
	for _, record := range target.Trust().Records() {
		ledgerBytes += uint64(len(record))
	}
	b.requireNoError(target.BuildIndex(func() bool { return false }))
	b.requireNoError(target.Close())
	return ledgerBytes
}

func (b *bench) admitReporter(sponsor *ledger.Ledger, keys, inviteKeys *identity.Keys, name string, now time.Time) {
	application, err := identity.NewApplication(keys, inviteKeys)
	b.requireNoError(err)
	record, err := sponsor.SignRecord(&identity.Admission{Role: identity.RoleReporter, Application: *application})
	b.requireNoError(err)
	b.requireNoError(sponsor.Update(func(tx *ledger.Tx) error {
		if err := tx.AddRecord(record); err != nil {
			return err
		}
		_, err := tx.Append(&work.Admission{Cell: keys.Cell(), Name: name}, entry.NewTime(now))
		return err
	}))
}

// buildJobLog returns the batch that a reporter writes for one claim: a key wrap, a hello, the claim and its release.
func (b *bench) buildJobLog(
	target *ledger.Ledger, keys *identity.Keys, workload *e2etest.Workload, name string, now time.Time,
) []byte {
	var key *memory.Key
	var wraps [][]byte
	b.requireNoError(target.View(func(snapshot *ledger.Snapshot) (err error) {
		access := snapshot.FleetMemory()
		key = access.NewKey(keys.Cell())
		wraps, err = memory.WrapKeys(snapshot.Trust(), []*memory.Key{key}, access.ListRecipients())
		return err
	}))
	var batch []byte
	header := entry.Header{Fleet: target.Trust().Fleet(), Cell: keys.Cell()}
	appendBody := func(keyID id.Key, body []byte) id.Hash {
		header.Key = keyID
		signed, err := entry.Sign(keys.Signer, header, body)
		b.requireNoError(err)
		batch, header.Prev = append(batch, signed...), []id.Ref{signed.Ref()}
		return signed.Hash()
	}
	appendContent := func(content entry.Content) id.Hash {
		return appendBody(key.ID, entry.NewBody(content, entry.NewTime(now)).Seal(&key.Secret))
	}
	for _, wrap := range wraps {
		appendBody(id.Key{}, wrap)
	}
	appendContent(&work.Hello{Name: name})
	claimID := appendContent(workload.NextClaim())
	appendContent(&work.Release{Claim: claimID, Evidence: workload.NextText(2)})
	return batch
}
