//go:build kubernetes

package e2e

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-ssh/berth/internal/backend/kubernetes"
	"github.com/berth-ssh/berth/internal/config"
)

// The peer is the local backend, and for a start a pod that only sleeps.
func BenchmarkAgainstLocal(b *testing.B) {
	s, near := serve(b, ""), prepare(b, "")
	near.onCluster = false
	near.configure(team)
	near.start()
	as := func(s *server, user string) side {
		return side{client: func(args ...string) *exec.Cmd { return s.client(user, "shop", args...) }}
	}
	pod, local := as(s, "mia"), as(near, "mia")
	both := func(name string, rounds int, measure func(*testing.B, side) func() time.Duration) {
		b.Run(name, func(b *testing.B) { contest(b, rounds, measure(b, pod), measure(b, local)) })
	}
	each := func(cmd func(side) *exec.Cmd) func(*testing.B, side) func() time.Duration {
		return func(b *testing.B, side side) func() time.Duration {
			return func() time.Duration { return timed(b, cmd(side)) }
		}
	}
	for _, side := range []side{pod, local} {
		timed(b, side.client("truncate -s 512M big; cat big >/dev/null"))
	}
	both("command", 51, each(func(side side) *exec.Cmd { return side.client("true") }))
	both("command-on-an-open-connection", 201, overMaster)
	both("download", 7, each(func(side side) *exec.Cmd { return side.client("cat big") }))
	both("upload", 7, each(func(side side) *exec.Cmd {
		file, err := os.Open(near.home("shop") + "/big")
		must(b, err)
		b.Cleanup(func() { file.Close() })
		cmd := side.client("cat >/dev/null")
		cmd.Stdin = file
		return cmd
	}))
	both("sftp-download", 7, each(func(side side) *exec.Cmd {
		return withInput(exec.Command("sftp", "-qb", "-", "-D", strings.Join(append(side.client().Args, "-s", "sftp"), " ")), "get big /dev/null")
	}))
	for _, side := range []side{pod, local} {
		timed(b, side.client("rm big"))
	}
	pod, local = as(s, "coder"), as(near, "coder")
	both("an-agents-command", 51, each(func(side side) *exec.Cmd { return side.client("ls") }))

	b.Run("start", func(b *testing.B) {
		object := s.placed("shop").Object
		stop := func() {
			s.berth("workspace", "stop", "shop").ok()
			kubectl(b, "--namespace=berth", "wait", "--for=delete", "pod/"+object).ok()
		}
		contest(b, 7, func() time.Duration {
			defer stop()
			return timed(b, s.client("mia", "shop", "true"))
		}, func() time.Duration {
			stop()
			return barePod(b, s, object)
		})
	})
}

// barePod times a pod with a claim from its request to the news that it is ready.
func barePod(b *testing.B, s *server, claim string) time.Duration {
	cfg, err := config.Load(config.Source{File: s.path("berth.toml")})
	must(b, err)
	api, err := kubernetes.InCluster(cfg.Kubernetes)
	must(b, err)
	changes, err := api.Pods.Watch(b.Context(), metav1.ListOptions{FieldSelector: "metadata.name=bare"})
	must(b, err)
	defer changes.Stop()
	defer func() { kubectl(b, "--namespace=berth", "delete", "pod", "bare", "--now").ok() }()
	start := time.Now()
	_, err = api.Pods.Create(b.Context(), &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "bare"}, Spec: corev1.PodSpec{
		AutomountServiceAccountToken: new(false),
		Containers: []corev1.Container{{
			Name: "bare", Image: clusterImage, Command: []string{"sleep", "60"}, VolumeMounts: []corev1.VolumeMount{{Name: "files", MountPath: "/mnt"}},
		}},
		Volumes: []corev1.Volume{{Name: "files", VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim}}}},
	}}, metav1.CreateOptions{})
	must(b, err)
	for change := range changes.ResultChan() {
		if slices.ContainsFunc(change.Object.(*corev1.Pod).Status.ContainerStatuses, func(c corev1.ContainerStatus) bool { return c.Ready }) {
			break
		}
	}
	return time.Since(start)
}
