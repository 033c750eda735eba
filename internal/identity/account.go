package identity

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/berth-ssh/berth/internal/textfile"
)

// Account is a person's account on the host.
type Account struct {
	UID, GID int
	Home     string
}

// Invoker is who started this process, looking through sudo.
func Invoker() Account {
	account := Account{UID: os.Getuid(), GID: os.Getgid(), Home: os.Getenv("HOME")}
	uid, uidErr := strconv.Atoi(os.Getenv("SUDO_UID"))
	gid, gidErr := strconv.Atoi(os.Getenv("SUDO_GID"))
	if account.UID != 0 || uidErr != nil || gidErr != nil || uid <= 0 {
		return account
	}
	return Account{UID: uid, GID: gid, Home: cmp.Or(HomeOf(uid), account.Home)}
}

// HomeOf returns the home directory of an account on the host, or "".
func HomeOf(uid int) string {
	// os/user can crash a static binary, and /etc/passwd alone misses directory services.
	entry, _ := exec.Command("getent", "passwd", strconv.Itoa(uid)).Output()
	if fields := strings.Split(string(entry), ":"); len(fields) >= 7 {
		return fields[5]
	}
	return ""
}

// Keys returns the account's ~/.ssh/*.pub, the files to give ssh for them, and why any was passed over.
func (a Account) Keys() (keys []Key, identityFiles []string, skipped []error) {
	if a.Home == "" {
		return nil, nil, nil
	}
	dir := filepath.Join(a.Home, ".ssh")
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		private, isPublic := strings.CutSuffix(path, ".pub")
		if !isPublic || strings.HasSuffix(private, "-cert") {
			continue
		}
		text, err := textfile.Read(path)
		if err != nil {
			skipped = append(skipped, err)
			continue
		}
		found, err := ParseKeys(text)
		if err != nil {
			skipped = append(skipped, fmt.Errorf("%s: %w", path, err))
		}
		if len(found) == 0 {
			continue
		}
		// Given the public half alone, ssh asks its agent for the rest.
		if _, err := os.Stat(private); err != nil {
			private = path
		}
		keys, identityFiles = append(keys, found...), append(identityFiles, private)
	}
	return keys, identityFiles, skipped
}
