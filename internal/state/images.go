package state

// Images is the directory of the image store.
func (d *Dir) Images() string { return d.join("images") }
