package wire

// Network asks the guest to prepare the way out. It carries a socket for the answer.
type Network struct{}
