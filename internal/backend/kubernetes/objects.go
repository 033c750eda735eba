package kubernetes

import (
	"maps"
	"math"
	"path"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-ssh/berth/internal/config"
)

// What a pod and its server agree on.
const (
	// PodCommand is the first argument of berth in a workspace's pod. The second is the workspace's name.
	PodCommand = "serve-workspace"
	Port       = 2223
	// VolumeDir has the pod's own state directory.
	VolumeDir = "/var/lib/berth"
	// IdentityFile has what link.PodTLS takes.
	IdentityFile = "/run/berth-link/identity.pem"
)

const (
	// serverLabel has the ID of the server whose object it is, and workspaceAnnotation the workspace's name, which no label could hold in every case.
	serverLabel         = "berth/server"
	workspaceAnnotation = "berth/workspace"
	podUser             = 1000
	// graceSeconds is longer than a container takes to stop.
	graceSeconds = 15
)

func (w *workspace) meta(k *config.Kubernetes) metav1.ObjectMeta {
	labels := map[string]string{"app.kubernetes.io/managed-by": "berth", "app.kubernetes.io/component": "workspace"}
	maps.Copy(labels, k.Labels)
	labels[serverLabel] = w.b.authority.ID()
	return metav1.ObjectMeta{Name: w.object, Labels: labels, Annotations: map[string]string{workspaceAnnotation: w.name}}
}

func (w *workspace) claim(k *config.Kubernetes, size int64) *corev1.PersistentVolumeClaim {
	claim := &corev1.PersistentVolumeClaim{ObjectMeta: w.meta(k), Spec: corev1.PersistentVolumeClaimSpec{
		AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
		Resources:   corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: bytes(size)}},
	}}
	if k.StorageClass != "" {
		claim.Spec.StorageClassName = &k.StorageClass
	}
	return claim
}

func bytes(n int64) resource.Quantity { return *resource.NewQuantity(n, resource.BinarySI) }

// secret goes when the claim does.
func (w *workspace) secret(k *config.Kubernetes, claim *corev1.PersistentVolumeClaim) (*corev1.Secret, error) {
	identity, err := w.b.authority.Identity(w.object)
	secret := &corev1.Secret{ObjectMeta: w.meta(k), Immutable: new(true), Data: map[string][]byte{path.Base(IdentityFile): identity}}
	secret.OwnerReferences = []metav1.OwnerReference{{APIVersion: "v1", Kind: "PersistentVolumeClaim", Name: claim.Name, UID: claim.UID}}
	return secret, err
}

// podSpec spells out all that a workspace's pod is allowed.
func (w *workspace) podSpec(cfg *config.Config) corev1.PodSpec {
	k, settings := cfg.Kubernetes, cfg.Workspace(w.name)
	limits := corev1.ResourceList{corev1.ResourceMemory: bytes(settings.Memory)}
	if settings.CPUs > 0 {
		limits[corev1.ResourceCPU] = *resource.NewMilliQuantity(int64(math.Round(settings.CPUs*1000)), resource.DecimalSI)
	}
	// The runtime's default profiles forbid what berth needs to make its own sandbox: a user namespace, and mounts in it.
	seccomp := &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeUnconfined}
	if k.SeccompProfile != "" {
		seccomp = &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeLocalhost, LocalhostProfile: &k.SeccompProfile}
	}
	spec := corev1.PodSpec{
		HostUsers: new(false), AutomountServiceAccountToken: new(false), EnableServiceLinks: new(false),
		RestartPolicy: corev1.RestartPolicyNever, TerminationGracePeriodSeconds: new(int64(graceSeconds)), NodeSelector: k.NodeSelector,
		SecurityContext: &corev1.PodSecurityContext{
			FSGroup: new(int64(podUser)), FSGroupChangePolicy: new(corev1.FSGroupChangeOnRootMismatch), // Always would change the files' modes
		},
		Containers: []corev1.Container{{
			Name: "workspace", Image: k.Image, ImagePullPolicy: corev1.PullPolicy(k.ImagePullPolicy), Command: []string{"berth", PodCommand, w.name},
			Ports: []corev1.ContainerPort{{Name: "link", ContainerPort: Port}}, Resources: corev1.ResourceRequirements{Limits: limits},
			TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
			SecurityContext: &corev1.SecurityContext{
				RunAsUser: new(int64(podUser)), RunAsGroup: new(int64(podUser)), RunAsNonRoot: new(true),
				AllowPrivilegeEscalation: new(false), ReadOnlyRootFilesystem: new(true), Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
				ProcMount: new(corev1.UnmaskedProcMount), SeccompProfile: seccomp, AppArmorProfile: &corev1.AppArmorProfile{Type: corev1.AppArmorProfileTypeUnconfined},
			},
			VolumeMounts: []corev1.VolumeMount{
				{Name: "files", MountPath: VolumeDir}, {Name: "tmp", MountPath: "/tmp"}, {Name: "link", MountPath: path.Dir(IdentityFile), ReadOnly: true},
			},
		}},
		Volumes: []corev1.Volume{
			{Name: "files", VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: w.object}}},
			{Name: "tmp", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}},
			{Name: "link", VolumeSource: corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: w.object}}},
		},
	}
	if k.RuntimeClass != "" {
		spec.RuntimeClassName = &k.RuntimeClass
	}
	for _, name := range k.ImagePullSecrets {
		spec.ImagePullSecrets = append(spec.ImagePullSecrets, corev1.LocalObjectReference{Name: name})
	}
	for _, key := range k.Tolerate {
		spec.Tolerations = append(spec.Tolerations, corev1.Toleration{Key: key, Operator: corev1.TolerationOpExists})
	}
	return spec
}
