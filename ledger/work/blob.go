package work

// A blob is a shared file's ciphertext: chunks of BlobChunkBytes, each followed by an authentication tag. The last
// chunk is always short, even if that leaves it empty.
const (
	BlobChunkBytes = 256 << 10
	BlobTagBytes   = 16
)

// ComputePlaintextBytes returns the size of the file in a blob of blobBytes.
func ComputePlaintextBytes(blobBytes uint64) uint64 {
	chunkCount := blobBytes/(BlobChunkBytes+BlobTagBytes) + 1
	return blobBytes - min(blobBytes, chunkCount*BlobTagBytes)
}
