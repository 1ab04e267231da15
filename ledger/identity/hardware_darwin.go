package identity

import (
	"context"
	"errors"
	"os/exec"
	"regexp"
	"time"
)

const ioregTimeout = 10 * time.Second

// readSystemMachineID runs ioreg, because IOKit cannot be called without cgo.
func readSystemMachineID() (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), ioregTimeout)
	defer cancel()
	output, err := exec.CommandContext(ctx, "/usr/sbin/ioreg", "-rd1", "-c", "IOPlatformExpertDevice").Output()
	if err != nil {
		return "", err
	}
	match := regexp.MustCompile(`"IOPlatformUUID"\s*=\s*"([^"]+)"`).FindSubmatch(output)
	if match == nil {
		return "", errors.New("no IOPlatformUUID in the output of ioreg")
	}
	return string(match[1]), nil
}
