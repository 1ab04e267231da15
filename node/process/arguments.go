package process

import (
	"encoding/binary"
	"strings"
)

// parseProcessArguments parses the sysctl kern.procargs2 of macOS: the argument count, the executable's path with
// padding, the arguments and the environment. Each string ends in a NUL byte.
func parseProcessArguments(data []byte) (arguments, environment []string) {
	const countBytes = 4
	if len(data) < countBytes {
		return nil, nil
	}
	_, afterPath, _ := strings.Cut(string(data[countBytes:]), "\x00")
	fields := strings.Split(strings.TrimLeft(afterPath, "\x00"), "\x00")
	argumentCount := min(int64(binary.NativeEndian.Uint32(data)), int64(len(fields)))
	return fields[:argumentCount], fields[argumentCount:]
}
