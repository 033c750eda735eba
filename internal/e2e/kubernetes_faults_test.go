//go:build kubernetes

package e2e

import (
	"fmt"
	"net"
	"os"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// These are not parallel, since each changes the cluster or its network.

func TestClusterFaultAPodIsTakenAway(t *testing.T) {
	s := serve(t, "")
	for name, remove := range map[string]func(pod string){
		"deleted": func(pod string) { kubectl(t, "--namespace=berth", "delete", "pod", pod).ok() },
		"killed":  func(pod string) { kubectl(t, "--namespace=berth", "delete", "pod", pod, "--force").ok() },
		"drained": func(pod string) {
			node := kubectl(t, "--namespace=berth", "get", "pod", pod, "--output=jsonpath={.spec.nodeName}").ok()
			t.Cleanup(func() { kubectl(t, "uncordon", node).ok() })
			kubectl(t, "drain", node, "--force", "--delete-emptydir-data", "--pod-selector=test="+s.podLabel()).ok()
		},
	} {
		s.ssh("coder", "shop", "echo "+name+" >"+name).ok()
		s.ssh("mia", "shop", "berth checkpoint add --name "+name).ok()
		terminal, client := s.terminal("mia"), s.hold("mia", "shop")
		remove(s.placed("shop").Object)
		client.wait().fails(125, "its pod was deleted, or its node was drained")
		s.recorded("event", "session.close", "session", terminal, "reason", "lost")
		equal(t, "the file", s.ssh("mia", "shop", "cat "+name).ok(), name)
		equal(t, "the checkpoint", len(having(s.checkpoints(), "name", name)), 1)
	}
	s.stop(syscall.SIGINT)
	s.balanced()
}

func TestClusterFaultTheLinkBreaksForAMinute(t *testing.T) {
	s := serve(t, withStandIns).installStandIns()
	terminal := s.terminal("mia")
	const begin = "echo ready; until test -e go; do sleep 0.1; done; "
	build := s.agent(begin + "for i in {1..50}; do /bin/echo $i; done >built; echo done")
	deploy := s.agent(begin + "./deploy.sh")
	s.put("deploy.sh", "#!/bin/sh\nkubectl delete ns shop\n")
	build.expect("ready")
	deploy.expect("ready")
	s.ssh("ada", "other", "true").ok()

	pod, _, _ := net.SplitHostPort(s.placed("shop").Address)
	sh(t, `ip route add blackhole "$1"`, pod)
	mend := sync.OnceFunc(func() { sh(t, `ip route delete blackhole "$1"`, pod) })
	t.Cleanup(mend)
	minute := time.After(time.Minute)
	writeFile(t, s.home("shop")+"/go", "")
	eventually(t, "the build", func() bool {
		built, _ := os.ReadFile(s.home("shop") + "/built")
		return strings.HasSuffix(string(built), "50\n")
	})
	late := launch(t, s.client("mia", "shop", "echo late"))
	for broken := true; broken; {
		s.ssh("ada", "other", "true").ok()
		equal(t, "the state", s.stateOf("shop"), "running")
		equal(t, "the terminal", s.session(terminal).text("state"), "running")
		select {
		case <-minute:
			broken = false
		case <-time.After(5 * time.Second):
		}
	}
	equal(t, "what ran unasked", s.calls(), "")

	mend()
	build.expect("done")
	equal(t, "a login from meanwhile", late.wait().ok(), "late")
	s.berth("approve", deploy.held()).ok()
	deploy.expect("ran kubectl")
	s.stillWorks(terminal)
	s.stop(syscall.SIGINT)
	s.balanced()
}

func TestClusterFaultTheAPIServerIsDown(t *testing.T) {
	s := serve(t, "")
	terminal := s.terminal("mia")
	sh(t, "../../.ci/cluster api stop")
	mend := sync.OnceFunc(func() { sh(t, "../../.ci/cluster api start") })
	t.Cleanup(mend)
	s.ssh("coder", "shop", "touch file").ok()
	s.ssh("ada", "other", "true").fails(125, "API server does not answer")
	s.crash()
	s.stillWorks(terminal)
	mend()
	s.ssh("ada", "other", "true").ok()
}

func TestClusterFaultLoginsRaceAndTheServerDies(t *testing.T) {
	s := serve(t, "")
	delays := []time.Duration{0, 20 * time.Millisecond, 200 * time.Millisecond, 700 * time.Millisecond, 1500 * time.Millisecond}
	for i, delay := range delays {
		name := fmt.Sprint("w", i)
		race := func() []*process {
			return []*process{launch(t, s.client("ada", name, "true")), launch(t, s.client("ada", name, "true"))}
		}
		race()
		eventually(t, "the start to begin", func() bool { return s.placed(name).Object != "" })
		time.Sleep(delay)
		s.crash()
		for _, login := range race() {
			login.wait().ok()
		}
	}
	for _, kind := range []string{"pods", "pvc"} {
		names := kubectl(t, "--namespace=berth", "get", kind, "--selector=test="+s.podLabel(), "--output=name").ok()
		equal(t, kind, len(strings.Fields(names)), len(delays))
	}
	s.stop(syscall.SIGINT)
	s.leftNothing()
	s.balanced()
}
