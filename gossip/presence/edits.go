package presence

import (
	"bytes"
	"cmp"
	"compress/flate"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"creatura/ledger/codec"
	"creatura/ledger/entry"
	"creatura/ledger/work"
)

// These keep a presence within the size limit of an ephemeral message.
const (
	maxInlineEditCount = 32 // of one worker
	maxInlineEditBytes = 48 << 10
	maxPackedBytes     = 144 << 10
	maxUnpackedBytes   = 16 << 20
	// editOverheadBytes is about what the encoding adds to an edit's path.
	editOverheadBytes = 16
)

// editGroup holds the remaining edits of one worker in one repository. Paths are sorted, and times are whole seconds
// before the presence, because that compresses well.
type editGroup struct {
	_           struct{} `cbor:",toarray"`
	WorkerIndex int
	Repo        string
	Paths       []string
	AgeSeconds  []int32
}

// PackEdits moves the edits that do not fit in Workers to PackedEdits, compressed. If they do not fit there either,
// the workers with the most edits lose their oldest.
func (p *Presence) PackEdits() {
	remaining := make([][]Edit, len(p.Workers))
	inlineBytes, editLimit := 0, 0
	for index := range p.Workers {
		edits := p.Workers[index].Edits
		inlineCount := 0
		for inlineCount < min(len(edits), maxInlineEditCount) && inlineBytes < maxInlineEditBytes {
			path := edits[inlineCount].Path
			inlineBytes += len(path.Repo) + len(path.Path) + editOverheadBytes
			inlineCount++
		}
		p.Workers[index].Edits = edits[:inlineCount]
		remaining[index] = edits[inlineCount:]
		editLimit = max(editLimit, len(remaining[index]))
	}
	for ; editLimit > 0; editLimit /= 2 {
		encoded := codec.Encode(groupEdits(remaining, editLimit, p.Time))
		var packed bytes.Buffer
		compressor, _ := flate.NewWriter(&packed, flate.DefaultCompression) // it fails only for an invalid level
		_, _ = compressor.Write(encoded)
		_ = compressor.Close()
		if packed.Len() <= maxPackedBytes && len(encoded) <= maxUnpackedBytes {
			p.PackedEdits = packed.Bytes()
			return
		}
	}
}

func groupEdits(editsByWorker [][]Edit, editLimit int, now entry.Time) []editGroup {
	var groups []editGroup
	for workerIndex, edits := range editsByWorker {
		sorted := slices.SortedFunc(slices.Values(edits[:min(len(edits), editLimit)]), func(a, b Edit) int {
			return cmp.Or(strings.Compare(a.Path.Repo, b.Path.Repo), strings.Compare(a.Path.Path, b.Path.Path))
		})
		for index, edit := range sorted {
			if index == 0 || edit.Path.Repo != sorted[index-1].Path.Repo {
				groups = append(groups, editGroup{WorkerIndex: workerIndex, Repo: edit.Path.Repo})
			}
			group := &groups[len(groups)-1]
			group.Paths = append(group.Paths, edit.Path.Path)
			group.AgeSeconds = append(group.AgeSeconds, int32(now.Std().Sub(edit.Time.Std())/time.Second))
		}
	}
	return groups
}

// UnpackEdits appends the edits in PackedEdits to those of their workers.
func (p *Presence) UnpackEdits() error {
	if p.PackedEdits == nil {
		return nil
	}
	decompressor := flate.NewReader(bytes.NewReader(p.PackedEdits))
	encoded, err := io.ReadAll(io.LimitReader(decompressor, maxUnpackedBytes))
	if err != nil {
		return fmt.Errorf("decompress packed edits: %w", err)
	}
	var groups []editGroup
	if err := codec.Decode(encoded, &groups); err != nil {
		return fmt.Errorf("decode packed edits: %w", err)
	}
	editCount := 0
	for _, group := range groups {
		editCount += len(group.Paths)
		isIndexValid := 0 <= group.WorkerIndex && group.WorkerIndex < len(p.Workers)
		hasAllAges := len(group.Paths) == len(group.AgeSeconds)
		if !isIndexValid || !hasAllAges || editCount > maxUnpackedBytes/editOverheadBytes {
			return errors.New("malformed packed edits")
		}
		worker := &p.Workers[group.WorkerIndex]
		for index, path := range group.Paths {
			editedAt := entry.NewTime(p.Time.Std().Add(-time.Duration(group.AgeSeconds[index]) * time.Second))
			worker.Edits = append(worker.Edits, Edit{Path: work.Path{Repo: group.Repo, Path: path}, Time: editedAt})
		}
	}
	p.PackedEdits = nil
	return nil
}
