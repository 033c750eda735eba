package guest

import "github.com/berth-ssh/berth/container/internal/wire"

// openNetwork answers on fds[0]. The caller closes fds.
func openNetwork(*wire.Network, []int) {}
