package api

// IsRetryable reports whether method is a write that takes effect once, however often its request is sent with one
// idempotency key.
func IsRetryable(method string) bool {
	switch method {
	case string(Claim), string(Progress), string(HandOff), string(Release), string(Resume), string(Heartbeat),
		string(Warn), string(Post), string(Grant), string(PutNote), string(CreateMemory), string(CreateChannel),
		string(DeleteChannel), string(AddRow), string(RemoveRow), string(AddTask), string(TakeTask),
		string(DeclineTask), string(WithdrawTask), string(AddControlKey), string(Revoke), string(AssignTask),
		string(UnblockTask), string(AddRun), string(BeginRun), string(FinishRun):
		return true // the node stores the response under the idempotency key
	case string(Reserve),
		string(Redact),
		string(ShareMemory),
		string(UnshareMemory),
		string(SetSteward),
		string(RenameCell):
		return true // idempotent by nature
	}
	return false
}
