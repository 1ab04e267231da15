package ledger_test

import (
	"errors"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"creatura/ledger"
	"creatura/ledger/channels"
	"creatura/ledger/codec"
	"creatura/ledger/entry"
	"creatura/ledger/id"
	"creatura/ledger/identity"
	"creatura/ledger/ledgertest"
	"creatura/ledger/memory"
	"creatura/ledger/work"
)

// countDecryptable returns how many entries of writer reader can decrypt after it got all of them.
func countDecryptable(reader, writer *ledgertest.Cell) int {
	reader.MergeFrom(writer)
	decryptableCount := 0
	reader.ReadSnapshot(func(snapshot *ledger.Snapshot) {
		for _, stored := range writer.ListEntries() {
			if stored.Cell() == writer.Self() && !stored.IsWrap() && snapshot.OpenEntry(stored).Kind != 0 {
				decryptableCount++
			}
		}
	})
	return decryptableCount
}

func TestReceiversIgnoreWhatAReporterWritesOutsideItsRole(t *testing.T) {
	owner := ledgertest.NewFleet(t).NewCells(1)[0]
	memberClaim := owner.GetClaim(owner.OpenClaim("of the member"))
	reporter := owner.Admit(owner.Delegate(identity.RoleReporter))
	fleetID := owner.FleetMemory()
	team := owner.GetChannel(fleetID, channels.TeamAddress)

	// This shows that a forged entry counts if the role allows it.
	reporter.ForgeContent(fleetID, &work.Claim{Goal: "of the reporter"})
	for _, content := range []entry.Content{
		&work.Release{Step: memberClaim.NextStep()},
		&work.HandOff{Step: memberClaim.NextStep()},
		&work.Progress{Step: memberClaim.NextStep(), Row: "forged"},
		memberClaim.NewResume(work.SessionContext{}),
		&work.Claim{Goal: "takes a task", Task: id.Hash{1}},
		&work.Warning{Text: "forged"},
		&channels.Message{Target: team.Target(), Order: team.Order.Next(1), Text: "forged"},
	} {
		reporter.ForgeContent(fleetID, content)
	}
	owner.MergeFrom(reporter)

	assertGoals(t, owner, "of the member", "of the reporter")
	if claim := owner.GetClaim(memberClaim.ID); claim.Latest() != memberClaim.Latest() {
		t.Errorf("the latest step of the member's claim = %v, expected %v", claim.Latest(), memberClaim.Latest())
	}
	if messages := owner.ListMessages(fleetID, channels.TeamAddress); len(messages) > 0 {
		t.Errorf("the team channel has %d messages, expected none", len(messages))
	}
	owner.ReadSnapshot(func(snapshot *ledger.Snapshot) {
		if warnings := snapshot.Work.ListWarningsSince(0); len(warnings) > 0 {
			t.Errorf("warnings = %v, expected none", warnings)
		}
	})
}

func TestReceiversIgnoreWhatAGuestWritesOutsideItsMemory(t *testing.T) {
	owner := ledgertest.NewFleet(t).NewCells(1)[0]
	sharedID, readOnlyID := owner.CreateMemory(memory.ClassGroup), owner.CreateMemory(memory.ClassGroup)
	guest := owner.Admit(owner.Delegate(identity.RoleGuest))
	for _, memoryID := range []id.Hash{sharedID, readOnlyID} {
		owner.AppendEntryIn(memoryID, &channels.ChannelChange{Address: channels.TeamAddress, Incarnation: 1})
		owner.Share(memoryID, guest, memoryID == sharedID)
	}
	ledgertest.SyncAll(owner, guest)
	guest.PostMessage(sharedID, channels.Message{Text: "allowed"})

	guest.ForgeContent(owner.FleetMemory(), &work.Claim{Goal: "forged"})
	guest.ForgeContent(sharedID, &work.Claim{Goal: "forged"})
	for _, memoryID := range []id.Hash{owner.FleetMemory(), readOnlyID} {
		team := owner.GetChannel(memoryID, channels.TeamAddress)
		guest.ForgeContent(
			memoryID,
			&channels.Message{Target: team.Target(), Order: team.Order.Next(1), Text: "forged"},
		)
	}
	owner.MergeFrom(guest)

	assertGoals(t, owner)
	for memoryID, expectedCount := range map[id.Hash]int{sharedID: 1, readOnlyID: 0, owner.FleetMemory(): 0} {
		if messages := owner.ListMessages(memoryID, channels.TeamAddress); len(messages) != expectedCount {
			t.Errorf("memory %s has %d messages, expected %d", memoryID.Short(), len(messages), expectedCount)
		}
	}
}

func TestRestrictedCellGetsNoFleetKeyEvenOnRequest(t *testing.T) {
	for _, role := range []identity.Role{identity.RoleReporter, identity.RoleGuest} {
		owner := ledgertest.NewFleet(t).NewCells(1)[0]
		owner.OpenClaim("before the admission")
		restricted := owner.Admit(owner.Delegate(role))
		owner.OpenClaim("after the admission")
		restricted.MergeFrom(owner)
		request := memory.Wrap{}
		for _, stored := range owner.ListEntries() {
			request.Requests = append(request.Requests, memory.KeyRequest{Key: stored.Key()})
		}
		mergeBatch(t, restricted, restricted.ForgeEntry(restricted.ListTips(), id.Key{}, codec.Encode(request)))
		ledgertest.SyncAll(owner, restricted)

		if count := countDecryptable(restricted, owner); count > 0 {
			t.Errorf("a %s decrypts %d of the owner's entries", role, count)
		}
	}
}

func TestRecordsNeedTheAuthorityOfTheirSigner(t *testing.T) {
	fleet := ledgertest.NewFleet(t)
	cells := fleet.NewCells(2)
	owner, member := cells[0], cells[1]
	invite := owner.Delegate(identity.RoleReporter)
	reporter, otherReporter := owner.Admit(invite), owner.Admit(invite)
	ledgertest.SyncAll(owner, member, reporter)
	otherKeys := ledgertest.Invite{Keys: ledgertest.NewKeys(t), ID: invite.ID}
	revocation, err := member.SignRecord(member.Trust().NewRevocation(owner.Self(), nil))
	ledgertest.RequireNoError(t, err)

	for name, record := range map[string]identity.Record{
		"an admission by a reporter":          reporter.SignAdmission(invite, identity.RoleReporter, ledgertest.NewKeys(t)),
		"an admission to another role":        member.SignAdmission(invite, identity.RoleMember, ledgertest.NewKeys(t)),
		"an admission without the token":      member.SignAdmission(otherKeys, identity.RoleReporter, ledgertest.NewKeys(t)),
		"the retirement of a lasting member":  member.SignDeparture(owner.Self()),
		"a retirement by a reporter":          reporter.SignDeparture(otherReporter.Self()),
		"a revocation that a member has made": revocation,
	} {
		if addedCount, _ := owner.AddRecords(record); addedCount > 0 {
			t.Errorf("%s was added", name)
		}
	}
}

func TestRevokedInviteAdmitsNoFurtherCell(t *testing.T) {
	cells := ledgertest.NewFleet(t).NewCells(2)
	owner, uninformed := cells[0], cells[1]
	invite := owner.Delegate(identity.RoleMember)
	uninformed.MergeFrom(owner)
	early := owner.Admit(invite)
	early.OpenClaim("before the revocation")
	owner.RevokeInvite(invite)
	late := uninformed.Admit(invite)
	late.OpenClaim("after the revocation")
	ledgertest.SyncAll(owner, uninformed, early, late)

	assertGoals(t, uninformed, "before the revocation")
	uninformed.OpenClaim("sealed with a new key")
	late.MergeFrom(uninformed)
	if slices.Contains(late.ListGoals(), "sealed with a new key") {
		t.Error("the late cell reads what was written after the revocation")
	}
	if err := late.CheckCanSign(); !errors.Is(err, ledger.ErrNotMember) {
		t.Errorf("CheckCanSign of the late cell = %v, expected ErrNotMember", err)
	}
}

func TestOldOwnerKeyHasNoEffectAfterRotationInAnyOrder(t *testing.T) {
	ledgertest.CheckProperty(t, 12, func(t *rapid.T) {
		fleet := ledgertest.NewFleet(t)
		cells := fleet.NewCells(2)
		rotator, receiver := cells[0], cells[1]
		claimID := rotator.OpenClaim("history")
		receiver.MergeFrom(rotator)
		oldKey, oldKeys := fleet.Owner, fleet.OwnerKeys
		rotator.RotateOwner()

		intruder := ledgertest.NewKeys(t)
		entries := rotator.ListEntries()
		claim := entries[slices.IndexFunc(entries, func(stored entry.Entry) bool { return stored.Hash() == claimID })]
		steps := []func(){func() { receiver.AcceptOwner(rotator.Trust()) }}
		for _, statement := range []identity.Statement{
			&identity.Endorsement{Keys: intruder.Public},
			&identity.Revocation{Cell: rotator.Self()},
			&identity.Redaction{Cell: rotator.Self(), Entry: claim.Ref()},
			&identity.Rotation{RecoveryKey: intruder.Public.Encryption, PartCount: 1},
		} {
			record, err := identity.SignRecord(oldKeys.Fleet(), oldKey, statement)
			ledgertest.RequireNoError(t, err)
			steps = append(steps, func() { addRecords(t, receiver, record) })
		}
		for _, stepIndex := range drawPermutation(t, len(steps)) {
			steps[stepIndex]()
		}
		ledgertest.SyncAll(rotator, receiver)

		ledgertest.AssertConverged(t, rotator, receiver)
		assertGoals(t, receiver, "history")
		trust := receiver.Trust()
		if trust.Member(intruder.Cell()) != nil || *trust.RecoveryKey() != fleet.Owner.Public.Encryption {
			t.Fatalf("the intruder is a member, or has the recovery key")
		}
	})
}

func TestOnlyAnUnknownKeysRevocationIsReported(t *testing.T) {
	fleet := ledgertest.NewFleet(t)
	cells := fleet.NewCells(2)
	self, other := cells[0], cells[1]
	firstKey := fleet.Owner
	self.RotateOwner()
	secondKey := fleet.Owner
	self.RotateOwner()
	unknownKey := ledgertest.NewKeys(t)
	for name, testCase := range map[string]struct {
		signer   *identity.Keys
		revoked  *ledgertest.Cell
		expected bool
	}{
		"the first key":                {firstKey, self, false},
		"a replaced key":               {secondKey, self, false},
		"the current key":              {fleet.Owner, self, false},
		"an unknown key, another cell": {unknownKey, other, false},
		"an unknown key":               {unknownKey, self, true},
	} {
		revocation := &identity.Revocation{Cell: testCase.revoked.Self()}
		record, err := identity.SignRecord(self.Trust().Fleet(), testCase.signer, revocation)
		ledgertest.RequireNoError(t, err)
		if actual := self.Trust().IsRevocationByUnknownKey(record, self.Self()); actual != testCase.expected {
			t.Errorf("%s: IsRevocationByUnknownKey = %t, expected %t", name, actual, testCase.expected)
		}
	}
}

func TestDepartureRotatesKeysEvenIfItsParentIsMissing(t *testing.T) {
	cells := ledgertest.NewFleet(t).NewCells(2)
	owner, leaver := cells[0], cells[1]
	owner.OpenClaim("before")
	departure := leaver.Trust().NewDeparture(leaver.Trust().Member(leaver.Self()), time.Now())
	departure.Parents = []id.Hash{{1}}
	record, err := leaver.SignRecord(departure)
	ledgertest.RequireNoError(t, err)
	addRecords(t, owner, record)
	owner.OpenClaim("after")

	leaver.MergeFrom(owner)
	assertGoals(t, leaver, "before")
}
