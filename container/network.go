package container

// network is the daemon's end of a container's way out.
type network struct{}
