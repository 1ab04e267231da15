package identity_test

import (
	"bytes"
	"slices"
	"testing"

	"creatura/ledger/codec"
	"creatura/ledger/id"
	"creatura/ledger/identity"
	"creatura/ledger/ledgertest"
)

// FuzzRecord also signs its input, to reach the code behind the signature check.
func FuzzRecord(f *testing.F) {
	fleet := ledgertest.NewFleet(f)
	revokedKeys := ledgertest.NewKeys(f)
	revokedCell := revokedKeys.Cell()
	fleet.Sign(&identity.Endorsement{Keys: revokedKeys.Public})
	fleet.Sign(&identity.Revocation{Cell: revokedCell, Pins: []id.Ref{{Seq: 1}}})
	fleet.Sign(&identity.Redaction{})
	fleet.Sign(&identity.Succession{Epoch: 1})
	fleet.Sign(&identity.Delegation{InviteKey: revokedKeys.Public.Signing, Role: identity.RoleReporter})
	fleet.Sign(&identity.DelegationRevocation{Invite: revokedKeys.Public.Signing.InviteID()})
	owner := fleet.OwnerKeys
	const kindOffset = 1 + len(id.Fleet{})
	for _, record := range fleet.Records {
		f.Add([]byte(record[kindOffset : len(record)-identity.SignatureBytes]))
	}
	f.Fuzz(func(t *testing.T, statement []byte) {
		unsigned := slices.Concat(fleet.Records[0][:kindOffset], statement)
		if _, added, _ := identity.NewTrust(owner).WithRecords(unsigned); len(added) > 0 {
			t.Fatal("WithRecords accepted an unsigned record")
		}
		identity.ParseRecordPrefix(unsigned, owner.Fleet())
		signed, err := identity.AppendSignature(fleet.Owner.Signer, "record", unsigned)
		ledgertest.RequireNoError(t, err)
		addedFirst, _, err := identity.NewTrust(owner).
			WithRecords(append([]identity.Record{signed}, fleet.Records...)...)
		if err != nil {
			return
		}
		addedLast, _, _ := identity.NewTrust(owner).WithRecords(append(slices.Clone(fleet.Records), signed)...)
		if addedFirst.Digest() != addedLast.Digest() {
			t.Fatal("the digest depends on the order of records")
		}
		if addedFirst.IsActive(revokedCell) || addedLast.IsActive(revokedCell) {
			t.Fatal("a record reactivated a revoked cell")
		}
	})
}

func FuzzJoinFiles(f *testing.F) {
	keys := ledgertest.NewKeys(f)
	owner := ledgertest.NewKeys(f).Public.Signing
	request := &identity.JoinRequest{Keys: keys.Public, Name: "laptop"}
	signed, err := request.Sign(keys)
	ledgertest.RequireNoError(f, err)
	f.Add(signed)
	f.Add([]byte(codec.Armor("JOIN REQUEST", signed)))
	f.Add([]byte(identity.FormatOwner(identity.OwnerKeys{First: owner})))
	f.Add(codec.Encode(identity.JoinResponse{Owner: owner, Records: []identity.Record{signed}}))
	f.Fuzz(func(t *testing.T, data []byte) {
		text, _ := codec.ReadText(bytes.NewReader(data))
		dearmored, _ := codec.Dearmor("JOIN REQUEST", text)
		for _, candidate := range [][]byte{data, dearmored} {
			parsed, err := identity.ParseJoinRequest(candidate)
			if err == nil && parsed.Name != request.Name {
				t.Fatal("ParseJoinRequest accepted a modified request")
			}
		}

		owners, err := identity.ParseOwners(text)
		if (err == nil) != (len(owners) > 0) {
			t.Fatalf("ParseOwners returned %d keys and error %v", len(owners), err)
		}

		ciphertext, err := keys.Public.Encryption.Encrypt("welcome", data)
		ledgertest.RequireNoError(t, err)
		cell := keys.Cell()
		for _, candidate := range [][]byte{data, slices.Concat([]byte{1}, cell[:], ciphertext)} {
			if _, err := identity.OpenJoinResponse(candidate, keys, request); err == nil {
				t.Fatal("OpenJoinResponse accepted a response without an endorsement")
			}
		}
	})
}
