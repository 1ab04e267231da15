package antientropy

import (
	"context"
	"io"
	"slices"

	"creatura/gossip/rpc"
	"creatura/ledger"
	"creatura/ledger/codec"
	"creatura/ledger/id"
	"creatura/ledger/identity"
)

// maxPushRecordBytes limits the trust records of one push.
const maxPushRecordBytes = 1 << 20

// exchangeRecords adds the trust records of r that only the peer has, and pushes those that only this side has. It adds
// them all at once, because a ratification must not arrive after the revocation that it accompanies.
func (s *session) exchangeRecords(ctx context.Context, c *comparison, r round) error {
	trust := s.ledger.Trust()
	var received, unsent []identity.Record
	if r.isFirst {
		received = c.response.Records
	}
	switch {
	case !s.result.SharesOwner && c.response.BaseTrustDigest != c.request.BaseTrustDigest:
		unsent = subtractRecords(trust.BaseRecords(), hashRecords(received))
	case s.result.SharesOwner && !c.hasEqualCore():
		unsent = subtractRecords(trust.CoreRecords(), hashRecords(received))
	}
	for buckets := range slices.Chunk(s.listRecordBuckets(c, r.buckets), maxBucketCount) {
		stored := trust.ListBucketRecords(buckets)
		var difference recordsResponse
		body := codec.Encode(recordsRequest{Buckets: buckets, Stored: hashRecords(stored)})
		if err := rpc.Call(ctx, s.peer, MethodRecords, body, &difference); err != nil {
			return err
		}
		received = append(received, difference.Records...)
		unsent = append(unsent, subtractRecords(stored, difference.Shared)...)
	}
	if _, err := s.ledger.AddRecords(received...); err != nil || !s.pushesRecords(c) {
		return err
	}
	return s.pushRecords(ctx, unsent)
}

// pushesRecords is false if the peer would reject the records, or fetches them itself.
func (s *session) pushesRecords(c *comparison) bool {
	return !s.role.IsRestricted() && (s.pushesEntries || !c.hasEqualCore())
}

func (s *session) pushRecords(ctx context.Context, records []identity.Record) error {
	slices.SortStableFunc(records, identity.CompareForDelivery)
	for len(records) > 0 {
		recordCount := identity.CountRecordsWithin(records, maxPushRecordBytes)
		if err := s.sendPush(ctx, records[:recordCount], nil); err != nil {
			return err
		}
		records = records[recordCount:]
	}
	return nil
}

func hashRecords(records []identity.Record) id.Hashes {
	hashes := make(id.Hashes, len(records))
	for i, record := range records {
		hashes[i] = record.Hash()
	}
	return hashes
}

// subtractRecords returns those of records whose hashes are not among hashes.
func subtractRecords(records []identity.Record, hashes id.Hashes) []identity.Record {
	isListed := make(map[id.Hash]bool, len(hashes))
	for _, hash := range hashes {
		isListed[hash] = true
	}
	return slices.DeleteFunc(
		slices.Clone(records),
		func(record identity.Record) bool { return isListed[record.Hash()] },
	)
}

func serveRecords(local *ledger.Ledger, body []byte, w io.Writer) error {
	var request recordsRequest
	if err := codec.Decode(body, &request); err != nil {
		return rpc.WriteError(w, err)
	}
	stored := local.Trust().ListBucketRecords(request.Buckets[:min(len(request.Buckets), maxBucketCount)])
	missing := subtractRecords(stored, request.Stored)
	return rpc.WriteResponse(w, recordsResponse{
		Records: missing[:identity.CountRecordsWithin(missing, rpc.MaxMessageBytes/2)], // The next sync gets any rest.
		Shared:  hashRecords(subtractRecords(stored, hashRecords(missing))),
	})
}
