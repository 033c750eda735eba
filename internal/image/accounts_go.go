//go:build !cgo || osusergo

package image

// pinAccountLookups has nothing to do: in this build, os/user reads the files itself.
func pinAccountLookups() {}
