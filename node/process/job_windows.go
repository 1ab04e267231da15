package process

import (
	"runtime"
	"unsafe"

	"golang.org/x/sys/windows"
)

var isProcessInJobProc = windows.NewLazySystemDLL("kernel32.dll").NewProc("IsProcessInJob")

// readJobLimitFlags returns the limits of the innermost job object of this process, or zero if it is in none.
func readJobLimitFlags() uint32 {
	limits := new(windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION)
	// The wrapper takes the address as an integer, which would not follow limits if the stack moved.
	var pinner runtime.Pinner
	pinner.Pin(limits)
	defer pinner.Unpin()
	address := uintptr(unsafe.Pointer(limits)) //nolint:gosec // The size of limits is passed with it.
	err := windows.QueryInformationJobObject(
		0, windows.JobObjectExtendedLimitInformation, address, uint32(unsafe.Sizeof(*limits)), nil)
	if err != nil {
		return 0
	}
	return limits.BasicLimitInformation.LimitFlags
}

// openAncestorOutsideJob opens the nearest ancestor that is in no job object or, failing that, the farthest, which is
// in the fewest. A child inherits its parent's token, so only an ancestor with the rights of this process qualifies.
func openAncestorOutsideJob() (parent windows.Handle, found bool) {
	const access = windows.PROCESS_CREATE_PROCESS | windows.PROCESS_DUP_HANDLE | windows.PROCESS_QUERY_INFORMATION
	for _, ancestor := range ListAncestors() {
		handle, err := windows.OpenProcess(access, false, uint32(ancestor.PID))
		if err != nil {
			continue
		}
		// The pid cannot be reused while handle is open.
		if !ancestor.isAlive() || !hasRightsOfCurrentProcess(handle) {
			_ = windows.CloseHandle(handle)
			continue
		}
		if found {
			_ = windows.CloseHandle(parent)
		}
		parent, found = handle, true
		if !isInJob(handle) {
			break
		}
	}
	return parent, found
}

// isInJob is true on failure.
func isInJob(handle windows.Handle) bool {
	var result int32
	//nolint:gosec // result is a BOOL.
	isSuccess, _, _ := isProcessInJobProc.Call(uintptr(handle), 0, uintptr(unsafe.Pointer(&result)))
	return isSuccess == 0 || result != 0
}

// hasRightsOfCurrentProcess compares the user and the elevation. It is false if either token is restricted, so that no
// process leaves a sandbox.
func hasRightsOfCurrentProcess(handle windows.Handle) bool {
	var token windows.Token
	if err := windows.OpenProcessToken(handle, windows.TOKEN_QUERY, &token); err != nil {
		return false
	}
	defer token.Close()
	currentToken := windows.GetCurrentProcessToken()
	user, userErr := token.GetTokenUser()
	currentUser, currentUserErr := currentToken.GetTokenUser()
	if userErr != nil || currentUserErr != nil || !user.User.Sid.Equals(currentUser.User.Sid) {
		return false
	}
	return token.IsElevated() == currentToken.IsElevated() && !isRestricted(token) && !isRestricted(currentToken)
}

// isRestricted ignores the error, because IsTokenRestricted also returns zero for a token that is not restricted.
func isRestricted(token windows.Token) bool {
	result, _ := token.IsRestricted()
	return result
}
