package badgerstore

import (
	"path/filepath"
	"unsafe"

	"golang.org/x/sys/windows"
)

const (
	memMapped = 0x40000 // MEM_MAPPED
	// maxMappedPathLength is in UTF-16 code units.
	maxMappedPathLength = 4096
)

var getMappedFileNameProc = windows.NewLazySystemDLL("kernel32.dll").NewProc("K32GetMappedFileNameW")

// mappedView is a view of a file in the address space of this process.
type mappedView struct {
	address  uintptr
	fileName string
}

// listWritableViews scans the address space, because Badger does not expose its views.
func listWritableViews() []mappedView {
	var views []mappedView
	var region windows.MemoryBasicInformation
	for address := uintptr(0); ; address = region.BaseAddress + region.RegionSize {
		if err := windows.VirtualQuery(address, &region, unsafe.Sizeof(region)); err != nil {
			return views // address is above the highest one of a process.
		}
		isViewStart := region.Type == memMapped && region.BaseAddress == region.AllocationBase
		if !isViewStart || region.AllocationProtect != windows.PAGE_READWRITE {
			continue
		}
		if path := readMappedPath(address); path != "" {
			views = append(views, mappedView{address: address, fileName: filepath.Base(path)})
		}
	}
}

// readMappedPath returns the device path of the file that is mapped at address, or "" if there is none.
func readMappedPath(address uintptr) string {
	var path [maxMappedPathLength]uint16
	//nolint:gosec // The length of path is passed with it.
	length, _, _ := getMappedFileNameProc.Call(
		uintptr(windows.CurrentProcess()), address, uintptr(unsafe.Pointer(&path)), uintptr(len(path)))
	return windows.UTF16ToString(path[:min(length, maxMappedPathLength)])
}
