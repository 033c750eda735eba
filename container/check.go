package container

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/berth-ssh/berth/container/internal/launch"
	"github.com/berth-ssh/berth/container/internal/mountns"
)

// Finding is the result of one check of the host.
type Finding struct {
	Check string
	// Lack is nil if all is well. Its text has the cause and the fix.
	Lack error
	// Optional says that containers start despite a lack.
	Optional bool
	Detail   string
}

// Examine checks the host, in the end by starting containers. dir is an empty directory for their files.
func Examine(dir string) []Finding {
	findings := []Finding{
		checkKernel(),
		{Check: "user namespaces", Lack: checkUserNamespaces(), Detail: "allowed"},
		{Check: "seccomp", Lack: checkSeccomp(), Detail: "filters with user notification"},
	}
	if slices.ContainsFunc(findings, func(f Finding) bool { return f.Lack != nil }) {
		return findings
	}
	r, err := NewRuntime(dir)
	if err != nil {
		return append(findings, Finding{Check: "runtime", Lack: err})
	}
	_, tidy := r.ShareEtc()
	defer tidy()
	limits := r.CanLimit("memory")
	if limits == nil {
		limits = r.CanLimit("pids")
	}
	// The range is the last below berth's own, and nothing is left with its owners.
	spec := Spec{Name: "doctor", Home: filepath.Join(dir, "home"), FirstID: 0x4000_0000 - IDsPerContainer, Memory: 256 << 20, Pids: 64}
	return append(findings,
		Finding{Check: "cgroups", Lack: limits, Optional: rootless(), Detail: "memory and pids can be limited"},
		Finding{Check: "cpus", Lack: r.CanLimit("cpus"), Optional: true, Detail: "can be limited"},
		Finding{Check: "disk", Lack: r.CanLimit("disk"), Optional: true, Detail: "can be limited"},
		Finding{Check: "gate", Lack: r.try(spec, tryGate), Detail: "a trial container started, and its exec was held and refused"},
		Finding{Check: "signals", Lack: checkRestart(), Optional: true, Detail: "none can fail a program's start"},
		Finding{Check: "programs", Lack: CheckPrograms(dir), Detail: "can be run from the state directory"},
		Finding{Check: "network", Lack: r.try(spec, tryNetwork), Optional: true, Detail: "a trial container's connections were redirected"},
		Finding{Check: "overlay", Lack: r.tryImage(spec, dir), Optional: true, Detail: "a trial container started from an image"},
	)
}

func checkKernel() Finding {
	var name unix.Utsname
	_ = unix.Uname(&name)
	f := Finding{Check: "kernel", Detail: "Linux " + unix.ByteSliceToString(name.Release[:])}
	var major, minor int
	_, _ = fmt.Sscanf(f.Detail, "Linux %d.%d", &major, &minor)
	if major < 5 || major == 5 && minor < 14 {
		f.Lack = fmt.Errorf("%s is too old; berth needs 5.14, and 5.19 for images", f.Detail)
	}
	return f
}

func sysctl(name string) string {
	data, _ := os.ReadFile("/proc/sys/" + strings.ReplaceAll(name, ".", "/"))
	return strings.TrimSpace(string(data))
}

// checkUserNamespaces makes one and mounts in it, since AppArmor allows the first and refuses the second.
func checkUserNamespaces() error {
	probe := exec.Command("/proc/self/exe", probeArgument)
	probe.SysProcAttr = &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWUSER, Unshareflags: unix.CLONE_NEWNS}
	err := probe.Run()
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot use a user namespace (%w); %s", err, userNamespaceFix(sysctl))
}

func userNamespaceFix(sysctl func(name string) string) string {
	switch {
	case sysctl("user.max_user_namespaces") == "0":
		return "run `sudo sysctl user.max_user_namespaces=15000`"
	case sysctl("kernel.unprivileged_userns_clone") == "0":
		return "run berth with sudo, or run `sudo sysctl kernel.unprivileged_userns_clone=1`"
	case sysctl("kernel.apparmor_restrict_unprivileged_userns") == "1":
		return "AppArmor restricts them: run berth with sudo, or give it the profile in docs/rootless.md"
	}
	return "if berth itself runs in a container, that must be privileged"
}

func checkSeccomp() error {
	if !strings.Contains(sysctl("kernel.seccomp.actions_avail"), "user_notif") {
		return errors.New("this kernel has no seccomp user notification; use one built with CONFIG_SECCOMP_FILTER")
	}
	return nil
}

func checkRestart() error {
	if launch.Restarts() {
		return nil
	}
	return errors.New("a signal that comes just as a program starts can fail that start with EINTR (\"Interrupted system call\"); " +
		"use a kernel with SECCOMP_FILTER_FLAG_RESTART_BEFORE_RECV, or see docs/compatibility.md")
}

// CheckPrograms says why a home directory in dir could hold no programs, if that is so.
func CheckPrograms(dir string) error {
	if !hasFlag(dir, unix.ST_NOEXEC) {
		return nil
	}
	if !rootless() && mountns.Run(func() error { return mountns.Executable(dir, dir) }) == nil {
		return nil
	}
	return errors.New("the state directory's file system is mounted noexec, so no program in /workspace or in an image can run; " +
		"give berth another --state-dir, or run it with sudo")
}

// try starts a container for the length of test.
func (r *Runtime) try(spec Spec, test func(*Container) error) error {
	if err := errors.Join(os.MkdirAll(spec.Home, 0o755), os.Chmod(spec.Home, 0o755)); err != nil {
		return err
	}
	c, err := r.Start(spec)
	if err != nil {
		return fmt.Errorf("a trial container did not start: %w; if berth itself runs in a container, that must be privileged", err)
	}
	return errors.Join(test(c), c.Stop())
}

func tryGate(c *Container) error {
	const program, code = "/bin/true", 42
	p, err := c.Start(Command{ID: rand.Text(), Text: program + "; exit", Gated: true, Merged: true})
	if err != nil {
		return err
	}
	defer p.Close()
	stuck := time.AfterFunc(guestTimeout, func() { _ = p.Kill() })
	defer stuck.Stop()
	p.Guard(func(e *Exec) {
		if e.Path == program {
			e.Refuse(code)
		} else {
			e.Allow()
		}
	})
	_, _ = io.Copy(io.Discard, p.Stdout)
	if exit, err := p.Wait(); err != nil || exit.Code != code {
		return errors.Join(err, errors.New("the daemon cannot read or stop a program that a workspace starts; "+
			"it needs ptrace, so set kernel.yama.ptrace_scope to 2 or less, and leave it CAP_SYS_PTRACE"))
	}
	return nil
}

func tryNetwork(c *Container) error {
	if err := c.SetNetwork(Network{Profile: "allowlist", Connections: 1}); err != nil {
		return fmt.Errorf("%w; for any network but \"none\", run `sudo modprobe -a nf_tables nft_chain_nat nft_redir`", err)
	}
	return nil
}

func (r *Runtime) tryImage(spec Spec, dir string) error {
	spec.Image.Root, spec.System = filepath.Join(dir, "image"), filepath.Join(dir, "system")
	if err := os.MkdirAll(filepath.Join(spec.Image.Root, "etc"), 0o755); err != nil {
		return err
	}
	err := r.try(spec, func(c *Container) error {
		if c.record.NoPackages != "" {
			return errors.New("packages cannot be installed: " + c.record.NoPackages)
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf("%w; images need Linux 5.19, `modprobe overlay`, and the state directory on ext4, XFS or Btrfs", err)
	}
	return nil
}
