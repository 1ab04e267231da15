package process

import (
	"bytes"
	"os"
	"sync"
	"syscall"
	"time"
)

// getPIDScope returns the boot ID and the pid namespace of this process. Each is empty if it is unreadable.
var getPIDScope = sync.OnceValues(func() (string, string) {
	bootID, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	namespace, _ := os.Readlink("/proc/self/ns/pid")
	return string(bytes.TrimSpace(bootID)), namespace
})

// getBootTime returns the zero time if the uptime is unavailable.
func getBootTime() time.Time {
	var info syscall.Sysinfo_t
	if err := syscall.Sysinfo(&info); err != nil {
		return time.Time{}
	}
	return time.Now().Add(-time.Duration(info.Uptime) * time.Second)
}
