package home

import "os"

const serviceMarkerFile = "service.starting"

// ServiceMarkerPath returns the file that exists from a restart of the node's service until a node serves the home.
func (h Home) ServiceMarkerPath() string { return h.joinPath(serviceMarkerFile) }

// RemoveStartMarkers records that a node serves the home. A marker that cannot be removed expires.
func (h Home) RemoveStartMarkers() {
	_ = os.Remove(h.ServiceMarkerPath())
	_ = os.Remove(h.StartMarkerPath())
}
