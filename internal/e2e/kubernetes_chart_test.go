//go:build kubernetes

package e2e

import (
	"crypto/tls"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/berth-ssh/berth/internal/backend/kubernetes"
)

// release is the chart, installed in a namespace of its own. Its `berth` runs in the server's pod.
type release struct {
	*server
	namespace string
}

func newRelease(t *testing.T, namespace string) release {
	r := release{prepare(t, ""), namespace}
	kubectl(t, "create", "namespace", namespace).ok()
	t.Cleanup(func() { kubectl(t, "delete", "namespace", namespace, "--wait=false").ok() })
	r.kubectl("create", "secret", "generic", "keys", "--from-file="+r.path("mia.pub")).ok()
	program, err := exec.LookPath("kubectl")
	must(t, err)
	r.binary, r.flags = program, []string{"--kubeconfig", os.Getenv("KUBECONFIG"), "--namespace", namespace, "exec", "--stdin", "deploy/berth", "--", "berth"}
	return r
}

func (r release) kubectl(args ...string) result {
	r.t.Helper()
	return kubectl(r.t, append([]string{"--namespace", r.namespace}, args...)...)
}

// deploy installs or upgrades it. config is saved as Notepad would.
func (r release) deploy(config string) result {
	r.t.Helper()
	const mia = "[users.mia]\nrole = \"member\"\nkeys_file = \"secrets/mia.pub\"\nworkspaces = [\"shop\"]\n"
	writeFile(r.t, r.path("more.toml"), "\ufeff"+strings.ReplaceAll("self_service = true\n"+mia+config, "\n", "\r\n"))
	return run(r.t, exec.Command("helm", "upgrade", "--install", "berth", "../../etc/helm/berth", "--namespace", r.namespace, "--wait=legacy",
		"--set-file", "operator.key="+r.path("ada.pub")+",config="+r.path("more.toml"),
		"--set", "image.name="+clusterImage+",service.type=ClusterIP,existingSecret=keys,workspaces.seccompProfile=berth.json"))
}

// awaitService waits until the Service leads to a server that listens. The first one's key becomes the known one.
func (r release) awaitService() {
	r.t.Helper()
	r.kubectl("rollout", "status", "deploy/berth").ok()
	host := r.kubectl("get", "service", "berth", "--output=jsonpath={.spec.clusterIP}").ok()
	r.address = host + ":22"
	var key string
	eventually(r.t, "the Service", func() bool {
		key = run(r.t, exec.Command("ssh-keyscan", "-T", "2", "-t", "ed25519", host)).stdout
		return key != ""
	})
	if os.Mkdir(r.state, 0o700) == nil {
		writeFile(r.t, r.state+"/known_hosts", "* "+strings.SplitN(key, " ", 2)[1])
	}
}

func (r release) workspacePods() string {
	r.t.Helper()
	return r.kubectl("get", "pods", "--selector=app.kubernetes.io/component=workspace", "--output=jsonpath={.items[*].metadata.uid}").ok()
}

func TestClusterChartFromInstallToUninstall(t *testing.T) {
	t.Parallel()
	r := newRelease(t, "chart")
	notes := strings.Split(r.deploy("").ok(), "\n")
	r.awaitService()
	line := strings.Replace(notes[len(notes)-1], "ssh ", fmt.Sprintf("ssh -F none -i %s -o UserKnownHostsFile=%s/known_hosts ", r.path("ada"), r.state), 1)
	equal(t, "the printed line", sh(t, line+" hostname"), "work")
	equal(t, "the doctor's checks that pass", len(having(r.berth("doctor", "--json").objects(), "status", "ok")), 4)

	r.ssh("mia", "shop", "echo kept >file").ok()
	terminal := r.ssh("mia", "shop", "berth open").ok()
	task := r.ssh("mia", "shop", "berth run --background -- until test -e go; do sleep 0.1; done; echo finished").ok()
	eventually(t, "the doctor's pod to go", func() bool { return len(strings.Fields(r.workspacePods())) == 2 })
	pods := r.workspacePods()
	r.kubectl("delete", "pod", "--selector=app.kubernetes.io/component=server").ok()
	r.awaitService()
	r.stillWorks(terminal)

	r.deploy("[defaults]\npids = 100\n").fails(1, "berth-check")
	contains(t, r.kubectl("logs", "berth-check").ok(), "not on Kubernetes")
	r.deploy("[defaults]\ncpus = 1\n").ok()
	r.awaitService()
	equal(t, "the pods after an upgrade", r.workspacePods(), pods)
	attached := launchOnTerminal(t, r.client("mia", "shop", "-t", "berth attach "+terminal))
	attached.expect("alive-42")
	attached.press("touch go; exit\r")
	attached.wait().ok()
	r.await(task, "finished")
	for _, name := range []string{"shop", "work"} {
		r.berth("workspace", "stop", name).ok()
	}
	r.balanced()

	r.ssh("mia", "shop", "true").ok()
	run(t, exec.Command("helm", "uninstall", "berth", "--namespace", r.namespace)).ok()
	eventually(t, "the pods to go", func() bool { return r.workspacePods() == "" })
	r.deploy("").ok()
	r.awaitService()
	equal(t, "the file after a new install", r.ssh("mia", "shop", "cat file").ok(), "kept")
}

func TestClusterGivesNoPrivilege(t *testing.T) {
	t.Parallel()
	s := serve(t, "[defaults]\nnetwork = \"public\"\n")
	s.ssh("ada", "shop", "true").ok()
	s.ssh("ada", "other", "true").ok()
	own, other := s.placed("shop").Object, s.placed("other").Object

	manifest := run(t, exec.Command("helm", "get", "manifest", "berth", "--namespace=berth")).ok()
	pod := kubectl(t, "--namespace=berth", "get", "pod", own, "--output=yaml").ok()
	equal(t, "privileges", regexp.MustCompile(`ClusterRole|privileged|host(Path|Network|PID|IPC)|add:`).FindString(manifest+pod), "")
	equal(t, "a token in the pod", strings.Contains(pod, "serviceAccountToken"), false)
	for _, deed := range []string{"get secrets", "create pods --subresource=exec", "patch pods", "create pods --namespace=default", "get nodes"} {
		answer := kubectl(t, append([]string{"--namespace=berth", "auth", "can-i", "--as=system:serviceaccount:berth:berth"}, strings.Fields(deed)...)...)
		equal(t, "may the server "+deed, strings.TrimSpace(answer.stdout), "no")
	}

	address := s.placed("other").Address
	s.ssh("ada", "shop", "cat "+kubernetes.IdentityFile).fails(1, "No such file")
	equal(t, "a session reached another pod", s.ssh("ada", "shop", "head -c1 </dev/tcp/"+strings.Replace(address, ":", "/", 1)).code, 1)
	// As whoever has broken out of shop's sandbox.
	identity := []byte(kubectl(t, "--namespace=berth", "get", "secret", own, `--output=go-template={{index .data "identity.pem" | base64decode}}`).ok())
	certificate, err := tls.X509KeyPair(identity, identity)
	must(t, err)
	conn, err := tls.Dial("tcp", address, &tls.Config{Certificates: []tls.Certificate{certificate}, ServerName: other, InsecureSkipVerify: true})
	must(t, err)
	defer conn.Close()
	_, err = conn.Read(make([]byte, 1))
	contains(t, fmt.Sprint(err), "tls: bad certificate")
	s.ssh("ada", "other", "true").ok()
}

func TestClusterSaysWhatAStartWaitsFor(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ config, kubernetes, reason, fix string }{
		"room":   {"", `node_selector = { pool = "none" }`, "Unschedulable", "nodeSelector"},
		"memory": {"[defaults]\nmemory = \"4TiB\"\n", "", "Insufficient memory", ""},
		"volume": {"", `storage_class = "none"`, `storageclass.storage.k8s.io "none" not found`, "storageClass"},
		"pull":   {"", `image_pull_policy = "Always"`, "ErrImagePull", "push the image"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := prepare(t, "")
			s.kubernetes = "start_timeout = \"12s\"\n" + c.kubernetes
			s.configure(team + c.config)
			s.start()
			login := launchOnTerminal(t, s.client("mia", "shop"))
			login.expect("waits for .*" + regexp.QuoteMeta(c.reason))
			login.expect(`after 12s \(kubernetes.start_timeout\)`)
			equal(t, "exit code", login.wait().code, 125)
			eventually(t, "the pod to go", func() bool { return len(s.pods()) == 0 })
			if c.fix != "" {
				contains(t, having(objects(t, s.berth("doctor", "--json").stdout), "status", "failed")[0].text("fix"), c.fix)
			}
		})
	}
}

func TestClusterLimitsAndVolumes(t *testing.T) {
	t.Parallel()
	const limits = "[defaults]\nmemory = \"256MiB\"\ncpus = 1.5\ncheckpoint_space = \"1GiB\"\ndisk = "
	s := serve(t, limits+`"2GiB"`)
	get := func(kind, field string) string {
		return kubectl(t, "--namespace=berth", "get", kind, s.placed("shop").Object, "--output=jsonpath={"+field+"}").ok()
	}
	s.ssh("mia", "shop", "echo kept >file").ok()
	equal(t, "the limits", get("pod", ".spec.containers[0].resources.limits"), `{"cpu":"1500m","memory":"256Mi"}`)
	killed := s.ssh("mia", "shop", `python3 -c 'b"x" * (512 << 20)'`)
	equal(t, "it was killed", killed.code != 0, true)
	contains(t, killed.stderr, "memory limit of 256MiB")

	claim := get("pvc", ".metadata.uid")
	s.reload(team + limits + `"4GiB"`)
	s.berth("workspace", "stop", "shop").ok()
	equal(t, "pods of a stopped workspace", len(s.pods()), 0)
	equal(t, "the file", s.ssh("mia", "shop", "cat file").ok(), "kept")
	equal(t, "the claim", get("pvc", ".metadata.uid")+get("pvc", ".spec.resources.requests.storage"), claim+"5Gi")
	s.configure(team + limits + `"3GiB"`)
	s.berth("config", "reload").fails(1, "cannot shrink")
	s.configure(team)

	object := s.placed("shop").Object
	s.berth("workspace", "delete", "shop", "--yes").ok()
	kubectl(t, "--namespace=berth", "wait", "--for=delete", "pod/"+object, "pvc/"+object, "secret/"+object).ok()
}
