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
