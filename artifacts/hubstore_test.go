package artifacts

import (
	"crypto/sha256"
	"errors"
	"io"
	"math"
	"testing"
	"time"

	"creatura/gossip/rpc"
	"creatura/ledger/codec"
	"creatura/ledger/disk"
)

// newTestHub returns a store with small limits, and a peer that serves it.
func newTestHub(t *testing.T) (*HubStore, *fakePeer) {
	limits := Limits{MaxFileBytes: 5 << 20, MaxTotalBytes: 8 << 20, Retention: time.Hour}
	hubStore, err := OpenHubStore(t.TempDir(), limits)
	requireNoError(t, err)
	serve := func(method string, body []byte, w io.Writer) bool {
		return hubStore.Serve(t.Context(), method, body, w)
	}
	return hubStore, &fakePeer{serve: serve}
}

func putPart(t *testing.T, hub rpc.Peer, request putRequest) error {
	return rpc.Call(t.Context(), hub, MethodPut, codec.Encode(request), new(uint64))
}

func TestHubRejectsOversizedFileBeforeTransfer(t *testing.T) {
	hubStore, hub := newTestHub(t)
	store := newTestStore(t)
	file, _ := addFile(t, store, generateBytes(5<<20+1))
	err := store.Upload(t.Context(), hub, file.Blob, ignoreProgress)
	if !IsPermanentRejection(err) || hub.transferredBytes > 1000 {
		t.Errorf("error = %v after %d bytes, expected an immediate rejection", err, hub.transferredBytes)
	}
	requireNoError(t, store.UploadMissingBlobs(t.Context(), hub))
	if hubStore.store.Has(file.Blob.Hash) || hub.transferredBytes > 2000 {
		t.Errorf("the hub accepted an offer of the file: %d bytes were transferred", hub.transferredBytes)
	}
}

func TestHubRejectsHashMismatch(t *testing.T) {
	hubStore, hub := newTestHub(t)
	file, ciphertext := addFile(t, newTestStore(t), generateBytes(1000))
	for name, request := range map[string]putRequest{
		"other content": {Blob: Blob{Hash: file.Blob.Hash, Size: 100}, Data: ciphertext[:100]},
		"excess data":   {Blob: Blob{Hash: file.Blob.Hash, Size: 100}, Data: ciphertext[:200]},
		"no data":       {Blob: Blob{Hash: file.Blob.Hash}},
	} {
		err := putPart(t, hub, request)
		if !hasErrorCode(err, codeCorrupt) {
			t.Errorf("%s: error = %v, expected the code %q", name, err, codeCorrupt)
		}
		blobs, err := hubStore.store.List()
		requireNoError(t, err)
		if len(blobs) > 0 {
			t.Errorf("%s: the hub stored %v", name, blobs)
		}
	}
}

func TestUploadResumesAtStoredOffset(t *testing.T) {
	hubStore, hub := newTestHub(t)
	store := newTestStore(t)
	file, ciphertext := addFile(t, store, generateBytes(5<<20))
	requireNoError(t, putPart(t, hub, putRequest{Blob: file.Blob, Data: ciphertext[:uploadPartBytes]}))
	hub.transferredBytes = 0
	requireNoError(t, store.UploadMissingBlobs(t.Context(), hub))
	if !hubStore.store.Has(file.Blob.Hash) || hub.transferredBytes > 2<<20 {
		t.Errorf("%d bytes were transferred, expected only the rest of the blob", hub.transferredBytes)
	}
}

func TestHubEnforcesQuotaUntilBlobExpires(t *testing.T) {
	hubStore, hub := newTestHub(t)
	store := newTestStore(t)
	oldFile, _ := addFile(t, store, generateBytes(5<<20))
	requireNoError(t, store.Upload(t.Context(), hub, oldFile.Blob, ignoreProgress))
	newFile, _ := addFile(t, store, generateBytes(4<<20))
	if err := store.Upload(t.Context(), hub, newFile.Blob, ignoreProgress); !hasErrorCode(err, codeQuota) {
		t.Errorf("error = %v, expected the code %q", err, codeQuota)
	}

	requireNoError(t, hubStore.Expire(time.Now().Add(2*time.Hour)))
	requireNoError(t, store.UploadMissingBlobs(t.Context(), hub))
	if _, err := readFile(t, newTestStore(t), oldFile, hub); !errors.Is(err, ErrExpired) {
		t.Errorf("error = %v, expected ErrExpired", err)
	}
	if hubStore.store.Has(oldFile.Blob.Hash) {
		t.Error("the expired blob was uploaded again")
	}
	if !hubStore.store.Has(newFile.Blob.Hash) {
		t.Error("the expiry did not free the quota")
	}
}

func TestReserveQuotaChargesNothingIfDiskIsFull(t *testing.T) {
	hubStore, err := OpenHubStore(t.TempDir(), Limits{MaxTotalBytes: math.MaxUint64})
	requireNoError(t, err)
	err = hubStore.reserveQuota(1 << 62)
	if !errors.Is(err, disk.ErrFull) || hubStore.UsedBytes() != 0 {
		t.Errorf("error = %v, UsedBytes = %d; expected disk.ErrFull and 0", err, hubStore.UsedBytes())
	}
}

func FuzzHubStoreServe(f *testing.F) {
	hubStore, err := OpenHubStore(f.TempDir(), DefaultLimits)
	requireNoError(f, err)
	f.Add(codec.Encode(putRequest{Blob: Blob{Hash: sha256.Sum256([]byte("x")), Size: 1}, Data: []byte("x")}))
	f.Add(codec.Encode(blobRequest{Offset: 1 << 63}))
	f.Fuzz(func(t *testing.T, body []byte) {
		for _, method := range []string{MethodPut, MethodOffer, MethodGet} {
			hubStore.Serve(t.Context(), method, body, io.Discard)
		}
		blobs, err := hubStore.store.List()
		requireNoError(t, err)
		for _, blob := range blobs {
			if !blob.IsPartial {
				requireNoError(t, verifyAndSync(hubStore.store.blobPath(blob.Hash), blob.Hash))
			}
		}
	})
}
