package api

import (
	"time"

	"creatura/artifacts"
	"creatura/ledger/id"
	"creatura/ledger/work"
)

// Operations on shared files. Share and Fetch periodically send a Transferred item.
const (
	Share     Method[ShareRequest, Shared]               = "share" // with an upload
	Grant     Method[GrantRequest, File]                 = "grant"
	ListFiles Method[FilesRequest, []File]               = "files"
	FindFile  Method[FileRequest, File]                  = "file"
	Fetch     Method[FileRequest, File]                  = "fetch" // with a download
	Clean     Method[CleanRequest, artifacts.TrimResult] = "clean"
	Resume    Method[ResumeRequest, Resumed]             = "resume"
)

// ShareRequest shares the upload.
type ShareRequest struct {
	artifacts.Metadata
	// Recipients names the recipients besides this cell. Empty means every member.
	Recipients []string `json:"to,omitempty"`
	// Channel, if set, makes the readers of that channel the recipients.
	Channel string `json:"channel,omitempty"`
	// Target is the claim to attach the file to. If it is a session without a claim, the file is not attached.
	Target
}

// File is a shared file. Its metadata is empty if this cell is not a recipient.
type File struct {
	ID id.Hash `json:"id"`
	artifacts.Metadata
	SizeBytes  uint64    `json:"size"`
	IsReadable bool      `json:"readable"`
	Cell       id.Cell   `json:"cell"`
	From       string    `json:"from"`
	Time       time.Time `json:"time"`
	Claim      *id.Hash  `json:"claim,omitempty"`
	Recipients []string  `json:"recipients"`
	// IsLocal is set if this cell has a copy.
	IsLocal bool `json:"local"`
}

// Shared is the result of Share: the file and the locations of its copies.
type Shared struct {
	File
	// HubCount counts the hubs that store a copy.
	HubCount int `json:"hubs"`
	// Replica names the cell that stored a patch which no hub has.
	Replica string `json:"replica,omitempty"`
	// Caveats report failed uploads, and a patch of which this computer has the only copy.
	Caveats []string `json:"caveats,omitempty"`
}

// Transferred is the progress of a transfer, in bytes.
type Transferred struct {
	DoneBytes  uint64 `json:"done"`
	TotalBytes uint64 `json:"total"`
}

// GrantRequest adds recipients to a file. Empty Recipients means every member.
type GrantRequest struct {
	ID         string   `json:"id"`
	Recipients []string `json:"to,omitempty"`
}

// FilesRequest selects files. They are listed oldest first.
type FilesRequest struct {
	Claim string `json:"claim,omitempty"`
	// WithTask adds the files of the other claims on the task of Claim.
	WithTask bool `json:"with_task,omitempty"`
}

// FileRequest names a file that this cell can read.
type FileRequest struct {
	ID string `json:"id"`
	// IsStaged lets Fetch send data before it has verified the whole file. The client must handle reset frames, and
	// discard the data if the call fails.
	IsStaged bool `json:"staged,omitempty"`
}

// CleanRequest removes this cell's copy of one file or, if ID is empty, of every file that is also stored elsewhere.
type CleanRequest struct {
	ID string `json:"id,omitempty"`
	// EvenIfOnly confirms the removal of what may be the last copy of the file ID.
	EvenIfOnly bool `json:"even_if_only,omitempty"`
}

// ResumeRequest makes a session the holder of an existing claim.
type ResumeRequest struct {
	Claim string `json:"claim"`
	work.SessionContext
	// TakeOver confirms that the claim may be taken from a holder that has not handed it off.
	TakeOver bool `json:"take_over,omitempty"`
	// DryRun checks that the claim can be resumed, and writes nothing.
	DryRun bool `json:"dry_run,omitempty"`
	// AppliedPatch is the patch that the caller has applied to the worktree, if any.
	AppliedPatch id.Hash `json:"applied_patch,omitzero"`
}

// Resumed is the result of Resume.
type Resumed struct {
	// Entry is the resume entry, and zero after a dry run.
	Entry
	Work    Work    `json:"work"`
	History []Entry `json:"route"`
	// Patch is the id of the claim's newest patch.
	Patch *id.Hash `json:"patch,omitempty"`
}
