package home

const socketFile = "node.pipe"

// SocketPath returns the path of the file from which the name of the node's pipe is derived.
func (h Home) SocketPath() (string, error) { return h.joinPath(socketFile), nil }
