//go:build cgo && !osusergo

package image

/*
#include <stdlib.h>
#ifdef __GLIBC__
#include <nss.h>
#endif

static void pin_account_lookups(void) {
#ifdef __GLIBC__
	__nss_configure_lookup("passwd", "files");
	__nss_configure_lookup("group", "files");
#endif
}
*/
import "C"

import "sync"

var pinned sync.Once

// pinAccountLookups keeps the C library to /etc/passwd and /etc/group. umoci has archive/tar look
// up each directory's owner, and for an unknown one a static binary crashes in a name service's module.
func pinAccountLookups() { pinned.Do(func() { C.pin_account_lookups() }) }
