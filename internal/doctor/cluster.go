package doctor

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"path/filepath"
	"strings"
	"time"

	"github.com/berth-ssh/berth/internal/backend"
	"github.com/berth-ssh/berth/internal/backend/kubernetes"
	"github.com/berth-ssh/berth/internal/config"
	"github.com/berth-ssh/berth/internal/state"
)

const (
	trialWorkspace = "doctor"
	// trialPatience is the longest that a trial pod may take to start.
	trialPatience = 2 * time.Minute
)

// cluster tries a real pod. The trial has a state directory of its own, so that what an interrupted one leaves, the next deletes.
func cluster(ctx context.Context, cfg *config.Config) []Result {
	settings := new(config.Config).Workspace(trialWorkspace)
	settings.Memory, settings.Filesystem.Disk, settings.Checkpoints.Mode = 256<<20, 1<<30, config.CheckpointsOff
	trial := config.Only(settings)
	trial.Kubernetes = new(*cfg.Kubernetes)
	trial.Kubernetes.StartTimeout = min(trial.Kubernetes.StartTimeout, trialPatience)

	api, err := kubernetes.InCluster(trial.Kubernetes)
	if err != nil {
		return []Result{result("cluster", "", err)}
	}
	dir, err := state.Open(filepath.Join(cfg.StateDir, "doctor"))
	if err != nil {
		return []Result{result("state directory", "", err)}
	}
	defer dir.Close()
	pods, err := kubernetes.Open(kubernetes.Options{Dir: dir, Cluster: api, Log: slog.New(slog.DiscardHandler), Config: func() *config.Config { return trial }})
	if err != nil {
		return []Result{result("state directory", "", err)}
	}
	defer pods.Close()
	remove := func() {
		if purge, err := pods.Delete(trialWorkspace); err == nil {
			_ = purge(context.WithoutCancel(ctx)) // or else the next trial does
		}
	}
	if len(pods.Names()) > 0 {
		remove()
	}
	if err := pods.Create(backend.Workspace{Name: trialWorkspace, Created: time.Now()}); err != nil {
		return []Result{result("state directory", "", err)}
	}
	defer remove()
	box, err := pods.Start(ctx, trialWorkspace, trial)
	if err != nil {
		return []Result{podFailure(err)}
	}
	defer box.Stop() //nolint:errcheck // its pod is deleted next
	network := result("network", "a trial pod's connections were redirected", box.SetNetwork(config.Network{Profile: "allowlist"}, config.Egress{Connections: 1}, nil))
	if network.Status == Failed {
		network.Status, network.Fix = Warning, `for any network but "none", load nf_tables, nft_chain_nat and nft_redir on the nodes`
	}
	return []Result{
		result("pod", "a trial pod started with a volume of its own, answered the server, and made a sandbox", nil),
		result("gate", "an exec in it was held and refused", tryGate(box)),
		network,
	}
}

func result(check, detail string, err error) Result {
	if err == nil {
		return Result{Check: check, Status: OK, Detail: detail}
	}
	detail, fix, _ := strings.Cut(err.Error(), "; ")
	return Result{check, Failed, detail, fix}
}

// podFailure finds what the cluster lacks in Kubernetes' own words.
func podFailure(err error) Result {
	text := err.Error()
	if at := strings.LastIndex(text, "; "); at >= 0 { // the next step for a user, which is to ask for this
		text = text[:at]
	}
	for _, lack := range [][2]string{
		{"PodSecurity", "label the namespace pod-security.kubernetes.io/enforce=privileged"},
		{"cannot create resource", "give the server's service account the chart's Role"},
		{"cannot get resource", "give the server's service account the chart's Role"},
		{"does not answer", "let the server's pod reach the API server"},
		{"exceeded quota", "raise the namespace's ResourceQuota"},
		{"PersistentVolumeClaim", "set storageClass to a class that makes volumes, or give the cluster a default one"},
		{"seccomp", "put the profile on every node, or leave seccompProfile empty"},
		{"RuntimeClass", "set runtimeClass to one that exists"},
		{"Image", "push the image where the nodes can pull it, or set imagePullSecrets"},
		{"idmap", "use a storage class whose file system takes idmapped mounts, which NFS does not"},
		{"namespace", "pods with user namespaces need Kubernetes 1.33, containerd 2.0 and Linux 6.3, and a seccomp profile that allows mounts"},
		{"NetworkPolicy", "let the server's pod reach port 2223 of the workspaces' pods"},
		{"Unschedulable", "make room on a node, or change nodeSelector"},
	} {
		if strings.Contains(text, lack[0]) {
			return Result{"pod", Failed, text, lack[1]}
		}
	}
	return Result{"pod", Failed, text, "see what docs/kubernetes.md says the cluster needs"}
}

func tryGate(box backend.Container) error {
	const program, code = "/bin/true", 42
	p, err := box.Start(backend.Command{ID: "trial", Text: program + "; exit"})
	if err != nil {
		return err
	}
	defer p.Close()
	defer time.AfterFunc(trialPatience, func() { _ = p.Kill() }).Stop()
	p.Guard(backend.Gate{Brief: func() []byte { return nil }, Passed: func(backend.Passed) {}, Judge: func(x backend.Exec) {
		if x.Program().Path == program {
			x.Refuse(code)
		} else {
			x.Allow()
		}
	}})
	_, _ = io.Copy(io.Discard, p.Streams().Stdout)
	if exit, err := p.Wait(); err != nil || exit.Code != code {
		return errors.New("berth cannot read or stop a program that a workspace starts; " +
			"use a runtime with seccomp notification and ptrace, which gVisor lacks, and set kernel.yama.ptrace_scope to 1 or less on the nodes")
	}
	return nil
}
