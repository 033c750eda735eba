package e2e

import (
	"os/exec"
	"strings"
	"testing"
)

// inVirtualMachine guards a test that changes its machine. mark is a word on the command line that .ci/vm gives its kernel.
func inVirtualMachine(t *testing.T, mark string) {
	if !strings.Contains(readFile(t, "/proc/cmdline"), mark) {
		t.Skip("this machine is not the test's to change")
	}
}

// It follows docs/operations.md, from the installation to the removal.
func TestUnderSystemd(t *testing.T) {
	inVirtualMachine(t, "berth.systemd")
	do := func(script string) string {
		t.Helper()
		t.Log(script)
		return slowly(t, exec.Command("timeout", "10m", "sh", "-ec", "cd /root; ada() { ssh -F /var/lib/berth/ssh_config -i ada shop@berth \"$@\"; }; "+script))
	}
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(do("journalctl -u berth"))
		}
	})
	do(`ssh-keygen -q -t ed25519 -N '' -f ada; dpkg --install /tmp/dist/berth_*.deb
		printf '[defaults]\nmemory = "300MiB"\ncpus = 1\nsecrets = { TOKEN = { env = "TOKEN" } }\n' >/etc/berth/berth.toml
		echo TOKEN=from-the-unit >/etc/berth/environment
		systemctl enable --now berth
		berth user add ada --role operator --key ada.pub`)
	equal(t, "the secret", do(`ada 'echo $TOKEN'`), "from-the-unit")
	terminal := do("ada berth open")
	const limits = "cd /sys/fs/cgroup/berth-*/ws-shop; cat cpu.max sessions/memory.max sessions/pids.max"
	const daemon = "systemctl show --property=MainPID berth"

	for _, event := range []string{
		"systemctl restart berth",
		"systemctl stop berth; systemctl daemon-reload; systemctl start berth",
		"dpkg --install /tmp/dist/berth_*.deb",
		"systemctl kill --kill-who=main --signal=KILL berth; until test $(systemctl show --value --property=NRestarts berth) = 1; do sleep 1; done; systemctl start berth",
	} {
		before := do(daemon)
		do(event)
		equal(t, "a new daemon after "+event, do(daemon) != before, true)
		equal(t, "the limits after "+event, do(limits), "100000 100000\n314572800\n1024")
		do(`echo 'echo $((n+=1))th$((6*7))' | berth write ` + terminal)
	}
	do("berth wait " + terminal + " --for 4th42 --timeout 1m")

	do("cp /etc/berth/berth.toml good; echo nonsense >>/etc/berth/berth.toml; if systemctl reload berth; then exit 1; fi")
	do(`{ cat good; echo 'env = { RELOADED = "yes" }'; } >/etc/berth/berth.toml; systemctl reload berth`)
	eventually(t, "the reload", func() bool { return do(`ada 'echo $RELOADED'`) == "yes" })

	do(`ada 'echo kept >file'
		systemctl kill --kill-who=main --signal=INT berth
		systemctl stop berth
		tar --numeric-owner --sparse --exclude=./admin.sock -C /var/lib/berth -cf berth-state.tar .`)
	const containers = "find /sys/fs/cgroup -maxdepth 1 -name 'berth-*'"
	equal(t, "containers during the backup", do(containers), "")
	do(`find /var/lib/berth -mindepth 1 -delete; tar --numeric-owner -C /var/lib/berth -xf berth-state.tar
		berth audit verify; systemctl start berth`)
	equal(t, "the restored file", do("ada cat file"), "kept")

	do("dpkg --remove berth")
	equal(t, "containers after the removal", do(containers), "")
	equal(t, "the file after the removal", do("cat /var/lib/berth/workspaces/shop/home/file"), "kept")
}
