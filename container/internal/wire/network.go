package wire

// Network asks the guest to prepare the way out, or to close it. It may be
// repeated, by any daemon. It carries a socket, on which NetworkReady comes back.
type Network struct {
	Open bool `json:"open,omitempty"`
}

// NetworkReady carries the resolver's UDP socket, and for an open network a TCP listener for each address family.
type NetworkReady struct {
	Error string `json:"error,omitempty"`
	// Queue says that a netfilter socket comes last. Whoever binds it to queue 0 gets the first packet of each connection.
	Queue bool `json:"queue,omitempty"`
}

// RefusedMark on a packet that leaves the queue has the kernel refuse its connection.
const RefusedMark = 1

// Router is the name under which the guest starts berth to have a Route applied.
const Router = "berth-router"

// Route is the guest's request to the router.
type Route struct {
	Open bool `json:"open,omitempty"`
	IPv6 bool `json:"ipv6,omitempty"`
	// Ports are the listeners', IPv4 first, until connections have been redirected to them.
	Ports []int `json:"ports,omitempty"`
}

// Routed answers Route.
type Routed struct {
	Error      string `json:"error,omitempty"`
	Redirected bool   `json:"redirected,omitempty"`
	// Queued is set if the kernel can hold a connection's first packet for the daemon.
	Queued bool `json:"queued,omitempty"`
}
