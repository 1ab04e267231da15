package disk

// FindOtherOwner always returns false, because an elevated process on Windows runs as the same user.
func FindOtherOwner(string) (Owner, bool) { return Owner{}, false }
