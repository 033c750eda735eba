package kubernetes

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-ssh/berth/internal/backend"
	"github.com/berth-ssh/berth/internal/backend/contract"
	"github.com/berth-ssh/berth/internal/backend/remote"
)

func TestContract(t *testing.T) {
	contract.Run(t, func(t *testing.T) contract.Subject {
		s := simulate(t, "")
		return contract.Subject{Open: func() backend.Backend { return s.open() }, Config: s.config.Load()}
	})
}

// scene has the workspace shop, and a clock that runs only while everything waits.
type scene struct {
	*testing.T
	*simulation
	b *Backend
}

func play(t *testing.T, text string, test func(*scene)) {
	inBubble(t, func(t *testing.T) {
		s := &scene{T: t, simulation: simulate(t, text)}
		s.b = s.open()
		defer func() { s.b.Close() }()
		must(0, s.b.Create(backend.Workspace{Name: "shop", Created: time.Now()}))
		test(s)
	})
}

func (s *scene) start() (backend.Container, error) {
	return s.b.Start(s.Context(), "shop", s.config.Load())
}

func (s *scene) use() { must(0, must(s.start()).Stop()) }

func (s *scene) restart() {
	s.b.Close()
	s.b = s.open()
}

func (s *scene) refused(words ...string) {
	s.Helper()
	_, err := s.start()
	for _, word := range words {
		if !errors.As(err, new(*backend.UnmetError)) || !strings.Contains(err.Error(), word) {
			s.Fatalf("the start gave %v, and not %q", err, word)
		}
	}
}

// settles waits until nothing more happens, and counts the objects.
func (s *scene) settles(pods, claims int) {
	s.Helper()
	time.Sleep(2 * time.Minute)
	if p, c := s.count("pods", "Pod"), s.count("persistentvolumeclaims", "PersistentVolumeClaim"); p != pods || c != claims {
		s.Fatalf("there are %d pods and %d claims, want %d and %d", p, c, pods, claims)
	}
}

func (s *scene) object() string { return s.b.find("shop").object }

func (s *scene) volumeSize() string {
	return must(s.tracker.Get(resourceOf("persistentvolumeclaims"), "berth", s.object())).(*corev1.PersistentVolumeClaim).Spec.Resources.Requests.Storage().String()
}

func TestAStoppedWorkspaceHasAVolumeAndNoPod(t *testing.T) {
	play(t, "[defaults]\nmemory = \"512MiB\"\ncpus = 1.5", func(s *scene) {
		box := must(s.start())
		s.settles(1, 1)
		limits := s.pod(s.object()).Spec.Containers[0].Resources.Limits
		if limits.Memory().String() != "512Mi" || limits.Cpu().String() != "1500m" {
			s.Errorf("the limits are %v", limits)
		}
		must(0, box.Stop())
		s.settles(0, 1)
		before := s.calls.Load()
		must(s.b.Checkpoints("shop").List())
		must(s.b.Checkpoints("shop").Touched(s.Context(), time.Time{}))
		if s.calls.Load() != before {
			s.Error("a list or a report has started a pod")
		}
		must(s.b.Delete("shop"))
		s.settles(0, 0)
	})
}

func TestAVolumeGrowsAndIsNeverShrunkOrReplaced(t *testing.T) {
	const sized = "[defaults]\ncheckpoint_space = \"1GiB\"\ndisk = "
	play(t, sized+`"2GiB"`, func(s *scene) {
		must(0, s.b.Check(s.config.Load()))
		s.use()
		first := s.volumeSize()
		s.configure(sized + `"4GiB"`)
		s.use()
		if first != "3Gi" || s.volumeSize() != "5Gi" {
			s.Errorf("it had %s, and then %s", first, s.volumeSize())
		}
		if err := s.b.Check(s.load(sized + `"3GiB"`)); err == nil || !strings.Contains(err.Error(), "cannot shrink") {
			s.Errorf("a reload gave %v", err)
		}
		s.configure(sized + `"3GiB"`)
		s.refused("cannot shrink to 3GiB", `disk = "4GiB"`)

		s.configure(`volume_size = "1GiB"` + "\n" + strings.TrimSuffix(sized, "disk = "))
		s.use()
		must(0, s.tracker.Delete(resourceOf("persistentvolumeclaims"), "berth", s.object()))
		s.refused("has been deleted", "puts no empty one in its place")
		s.settles(0, 0)
	})
}

func TestAClaimThatNeverGotAVolumeFollowsACorrectedSize(t *testing.T) {
	play(t, "[defaults]\ncheckpoints = \"off\"\ndisk = \"4TiB\"", func(s *scene) {
		s.full.Store(true)
		s.refused("start_timeout")
		claim := must(s.tracker.Get(resourceOf("persistentvolumeclaims"), "berth", s.object())).(*corev1.PersistentVolumeClaim)
		claim.Status.Phase = corev1.ClaimPending
		must(0, s.tracker.Update(resourceOf("persistentvolumeclaims"), claim, "berth"))
		s.full.Store(false)
		s.configure("[defaults]\ncheckpoints = \"off\"\ndisk = \"4GiB\"")
		s.refused("try again in a moment")
		s.use()
		if s.volumeSize() != "4Gi" {
			s.Errorf("it has %s", s.volumeSize())
		}
	})
}

func TestAStartSaysWhatItWaitsForAndGivesUp(t *testing.T) {
	play(t, `start_timeout = "1m"`, func(s *scene) {
		s.full.Store(true)
		var login sync.WaitGroup
		login.Go(func() { s.refused("after 1m0s (kubernetes.start_timeout)", "Insufficient memory") })
		time.Sleep(2 * quietStart)
		if reason, _ := s.b.Waiting("shop"); reason != "a node (Unschedulable: 2 Insufficient memory.)" {
			s.Errorf("it waits for %q", reason)
		}
		login.Wait()
		s.settles(0, 1)
		s.full.Store(false)
		s.use()
	})
}

func TestAServerThatDiesDuringAStartLeavesNoOrphan(t *testing.T) {
	play(t, "", func(s *scene) {
		s.full.Store(true)
		life, die := context.WithCancel(s.Context())
		var login sync.WaitGroup
		login.Go(func() { _, _ = s.b.Start(life, "shop", s.config.Load()) })
		synctest.Wait()
		s.down.Store(true) // so that it tidies nothing
		die()
		login.Wait()
		s.settles(1, 1)
		s.b.Close()
		s.down.Store(false)
		s.full.Store(false)
		s.b = s.open()
		s.settles(0, 1)
		s.use()
		s.settles(0, 1)
	})
}

func TestWithoutTheAPIWhatRunsGoesOnAndWhatIsDeletedGoesLater(t *testing.T) {
	play(t, "", func(s *scene) {
		must(s.start()).Release()
		s.down.Store(true)
		s.restart()
		box := must(s.b.Adopt(s.Context(), "shop"))
		p := must(box.Start(backend.Command{ID: "one", Text: "exit 7"}))
		if exit := must(p.Wait()); exit.Code != 7 {
			s.Errorf("the command gave %+v", exit)
		}
		p.Close()
		must(0, box.Stop())
		s.refused("API server does not answer", "running workspaces go on")
		must(s.b.Delete("shop"))
		s.restart()
		s.settles(1, 1)
		s.down.Store(false)
		s.settles(0, 0)
	})
}

func TestAPodsEndSaysWhy(t *testing.T) {
	for want, end := range map[string]func(*corev1.Pod){
		"the memory limit of 2GiB": func(pod *corev1.Pod) {
			pod.Status.ContainerStatuses = []corev1.ContainerStatus{{State: corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{Reason: "OOMKilled"}}}}
		},
		"its pod ended (Evicted: low on disk)": func(pod *corev1.Pod) {
			pod.Status.Phase, pod.Status.Reason, pod.Status.Message = corev1.PodFailed, "Evicted", "low on\ndisk"
		},
		remote.ErrPodEnded.Reason: func(pod *corev1.Pod) { pod.DeletionTimestamp = new(metav1.Now()) },
	} {
		t.Run(want, func(t *testing.T) {
			play(t, "", func(s *scene) {
				box := must(s.start())
				pod := s.pod(s.object())
				end(pod)
				must(0, s.tracker.Update(resourceOf("pods"), pod, "berth"))
				<-box.Done()
				if got := fmt.Sprint(box.Loss()); got != want {
					s.Errorf("the loss is %q", got)
				}
				must(0, box.Stop())
			})
		})
	}
}
