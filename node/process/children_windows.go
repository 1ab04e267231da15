package process

// ListChildCommandLines returns none on Windows.
func (ID) ListChildCommandLines() []string { return nil }
