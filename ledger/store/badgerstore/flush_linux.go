package badgerstore

// flushDirectory does nothing, because on Linux Badger's msync already makes a commit durable.
func flushDirectory(string) error { return nil }
