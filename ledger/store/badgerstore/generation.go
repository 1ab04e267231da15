package badgerstore

import (
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/options"
)

const (
	// valueThresholdBytes is the size from which a value goes to the value log. Long batches of entries are never
	// replaced, so there no compaction copies them. Views, which change, stay in the LSM tree.
	valueThresholdBytes = 16 << 10
	valueLogFileBytes   = 24 << 20
	memtableBytes       = 8 << 20
	// maxLevelZeroTables is the table count at which level 0 needs compaction.
	maxLevelZeroTables = 5
	// minCompactorCount is the smallest nonzero count that Badger accepts.
	minCompactorCount = 2
)

// generation is one open Badger directory.
type generation struct {
	*badger.DB
	number int
	path   string
	// initialBytes is the size of its files when it was opened.
	initialBytes  int64
	hasCompactors bool

	references     sync.WaitGroup
	referenceCount atomic.Int32

	// accessedBytes counts the bytes read and written since it was opened, as an estimate of its mapped memory.
	accessedBytes atomic.Int64
	// lastAccessedBytes is accessedBytes at the previous RunMaintenance.
	lastAccessedBytes int64
	// hasWrittenValueLog is set once a commit may have written to the value log.
	hasWrittenValueLog atomic.Bool
}

func (e *engine) getGenerationPath(number int) string {
	return filepath.Join(e.dir, strconv.Itoa(number))
}

func (e *engine) openGeneration(number int, hasCompactors bool) (*generation, error) {
	if err := e.checkFreeSpace(); err != nil {
		return nil, err
	}
	path := e.getGenerationPath(number)
	initialBytes := measureDirectory(path)
	opts := newOptions(path, hasCompactors)
	db, err := badger.Open(opts)
	if err != nil {
		// A crash can leave an empty memtable file, which fails only the first Open.
		db, err = badger.Open(opts)
	}
	if err != nil {
		return nil, classifyOpenError(err)
	}
	gen := &generation{DB: db, number: number, path: path, initialBytes: initialBytes, hasCompactors: hasCompactors}
	return gen, nil
}

func newOptions(path string, hasCompactors bool) badger.Options {
	compactorCount := 0
	if hasCompactors {
		compactorCount = minCompactorCount
	}
	return badger.DefaultOptions(path).
		WithSyncWrites(true).
		WithLogger(nil).
		WithMetricsEnabled(false).
		WithDetectConflicts(false).
		WithMemTableSize(memtableBytes).
		WithNumMemtables(2).
		WithNumCompactors(compactorCount).
		WithNumLevelZeroTables(maxLevelZeroTables).
		WithNumLevelZeroTablesStall(math.MaxInt32). // without compactors, a stall would never end
		WithCompression(options.None).
		WithBlockCacheSize(0).
		WithChecksumVerificationMode(options.OnBlockRead).
		WithVerifyValueChecksum(true).
		WithValueThreshold(valueThresholdBytes).
		WithValueLogFileSize(valueLogFileBytes)
}

// measureDirectory returns the total size of the files in dir. It ignores errors, which badger.Open reports.
func measureDirectory(dir string) int64 {
	var totalBytes int64
	files, _ := os.ReadDir(dir)
	for _, file := range files {
		if info, err := file.Info(); err == nil {
			totalBytes += info.Size()
		}
	}
	return totalBytes
}

func (g *generation) acquire() {
	g.references.Add(1)
	g.referenceCount.Add(1)
}

func (g *generation) release() {
	g.referenceCount.Add(-1)
	g.references.Done()
}

func (g *generation) needsCompaction() bool {
	return slices.ContainsFunc(g.Levels(), func(level badger.LevelInfo) bool { return level.Score >= 1 })
}

// isCompacting reports whether closing the generation would wait for a compaction, and so block readers.
func (g *generation) isCompacting() bool { return g.hasCompactors && g.needsCompaction() }
