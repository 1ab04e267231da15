package identity_test

import (
	"bytes"
	"errors"
	"testing"

	"creatura/ledger/identity"
	"creatura/ledger/ledgertest"
)

func TestOpenJoinResponseRequiresMatchingEndorsement(t *testing.T) {
	keys := ledgertest.NewKeys(t)
	otherKeys := ledgertest.NewKeys(t).Public
	request := &identity.JoinRequest{Keys: keys.Public, Hardware: identity.HardwareID{1}}
	for _, testCase := range []struct {
		name          string
		modifyRequest func(*identity.JoinRequest)
		expectedErr   error
	}{
		{"unchanged", func(*identity.JoinRequest) {}, nil},
		{"signing key", func(r *identity.JoinRequest) { r.Keys.Signing = otherKeys.Signing }, identity.ErrOtherKey},
		{
			"encryption key",
			func(r *identity.JoinRequest) { r.Keys.Encryption = otherKeys.Encryption },
			identity.ErrOtherKey,
		},
		{"creatura", func(r *identity.JoinRequest) { r.Creatura[0]++ }, identity.ErrOtherKey},
		{"hardware", func(r *identity.JoinRequest) { r.Hardware[0]++ }, identity.ErrOtherVessel},
	} {
		t.Run(testCase.name, func(t *testing.T) {
			endorsedRequest := *request
			testCase.modifyRequest(&endorsedRequest)
			fleet := ledgertest.NewFleet(t)
			fleet.Sign(endorsedRequest.NewEndorsement(fleet.Salt))
			owner := fleet.Owner.Public.Signing
			response := &identity.JoinResponse{Owner: owner, Salt: fleet.Salt, Records: fleet.Records}
			sealed, err := response.Seal(keys.Public)
			ledgertest.RequireNoError(t, err)

			if _, err := identity.OpenJoinResponse(sealed, keys, request); !errors.Is(err, testCase.expectedErr) {
				t.Errorf("OpenJoinResponse returned %v, expected %v", err, testCase.expectedErr)
			}
			hasSameFingerprint := endorsedRequest.Fingerprint(owner) == request.Fingerprint(owner)
			if expected := testCase.expectedErr == nil; hasSameFingerprint != expected {
				t.Errorf("fingerprints are equal: %v, expected %v", hasSameFingerprint, expected)
			}
			if bytes.Contains(sealed, fleet.Salt[:]) {
				t.Error("the sealed response contains the salt in plaintext")
			}
		})
	}
}

func TestParseJoinRequestRejectsModifiedByte(t *testing.T) {
	keys := ledgertest.NewKeys(t)
	request := &identity.JoinRequest{Keys: keys.Public, Name: "laptop"}
	signed, err := request.Sign(keys)
	ledgertest.RequireNoError(t, err)
	_, err = identity.ParseJoinRequest(signed)
	ledgertest.RequireNoError(t, err)
	for i := range signed {
		modified := bytes.Clone(signed)
		modified[i] ^= 1
		if _, err := identity.ParseJoinRequest(modified); err == nil {
			t.Fatalf("accepted a request with byte %d modified", i)
		}
	}
}
