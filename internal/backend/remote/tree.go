package remote

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/berth-ssh/berth/internal/backend"
)

// A tree of files goes over a stream as GNU tar writes it, which keeps holes, hard links, modes and times.
// Nothing else changes such a tree meanwhile.

func packTree(ctx context.Context, dir string, to io.Writer, asOwner bool) error {
	cmd := exec.CommandContext(ctx, "tar", "--create", "--format=posix", "--sparse", "--ignore-failed-read", "--blocking-factor=128", "--directory", dir, ".")
	cmd.Stdout = to
	if asOwner && os.Geteuid() != 0 { // root of a user namespace reads its own files, whatever their modes
		cmd.SysProcAttr = &syscall.SysProcAttr{
			Cloneflags:  syscall.CLONE_NEWUSER,
			UidMappings: []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}},
			GidMappings: []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}},
		}
	}
	return runTar(cmd)
}

func unpackTree(ctx context.Context, dir string, from io.Reader) error {
	cmd := exec.CommandContext(ctx, "tar", "--extract", "--same-permissions", "--no-same-owner", "--delay-directory-restore", "--read-full-records", "--blocking-factor=128", "--directory", dir)
	cmd.Stdin = from
	return runTar(cmd)
}

func runTar(cmd *exec.Cmd) error {
	var complaints strings.Builder
	cmd.Stderr, cmd.Env, cmd.WaitDelay = &complaints, []string{"LC_ALL=C"}, time.Second
	err := cmd.Run()
	switch {
	case err == nil:
		return nil
	case strings.Contains(complaints.String(), "No space left on device"):
		return &backend.UnmetError{Reason: "the files do not fit on the volume; have an operator raise `disk`"}
	}
	return fmt.Errorf("tar: %w: %.300s", err, complaints.String())
}
