package kubernetes

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/gentype"
	"k8s.io/client-go/rest"

	"github.com/berth-ssh/berth/internal/backend"
	"github.com/berth-ssh/berth/internal/config"
)

const (
	// callPatience bounds each call to the API that is no watch.
	callPatience = 10 * time.Second
	// A start takes four calls, so the server begins up to 25 a second.
	callsASecond = 100
)

// Resource is the part of a typed client that berth uses. The generated clients would bring every API group into the binary.
type Resource[Object, List any] interface {
	Create(context.Context, Object, metav1.CreateOptions) (Object, error)
	Get(context.Context, string, metav1.GetOptions) (Object, error)
	Patch(context.Context, string, types.PatchType, []byte, metav1.PatchOptions, ...string) (Object, error)
	Delete(context.Context, string, metav1.DeleteOptions) error
	List(context.Context, metav1.ListOptions) (List, error)
	Watch(context.Context, metav1.ListOptions) (watch.Interface, error)
}

// Cluster is one namespace, and the network of its pods.
type Cluster struct {
	Pods     Resource[*corev1.Pod, *corev1.PodList]
	Claims   Resource[*corev1.PersistentVolumeClaim, *corev1.PersistentVolumeClaimList]
	Secrets  Resource[*corev1.Secret, *corev1.SecretList]
	Events   Resource[*corev1.Event, *corev1.EventList]
	Accounts Resource[*corev1.ServiceAccount, *corev1.ServiceAccountList]
	Dial     func(ctx context.Context, network, address string) (net.Conn, error)
}

// InCluster returns the cluster that this process runs in.
func InCluster(settings *config.Kubernetes) (Cluster, error) {
	host, port := os.Getenv("KUBERNETES_SERVICE_HOST"), os.Getenv("KUBERNETES_SERVICE_PORT")
	if host == "" || port == "" {
		return Cluster{}, errors.New(`backend = "kubernetes" is for a server that runs in a pod; install it with the Helm chart, as docs/kubernetes.md says`)
	}
	scheme := runtime.NewScheme()
	if err := corev1.AddToScheme(scheme); err != nil {
		return Cluster{}, err
	}
	client, err := rest.RESTClientFor(&rest.Config{
		Host: "https://" + net.JoinHostPort(host, port), APIPath: "/api", UserAgent: "berth", QPS: callsASecond, Burst: 2 * callsASecond,
		BearerTokenFile: filepath.Join(settings.AccountDir, "token"), TLSClientConfig: rest.TLSClientConfig{CAFile: filepath.Join(settings.AccountDir, "ca.crt")},
		ContentConfig:  rest.ContentConfig{GroupVersion: &corev1.SchemeGroupVersion, NegotiatedSerializer: serializer.NewCodecFactory(scheme).WithoutConversion()},
		WarningHandler: rest.NoWarnings{},
	})
	if err != nil {
		return Cluster{}, fmt.Errorf("use the pod's service account: %w", err)
	}
	in := namespace{client, runtime.NewParameterCodec(scheme), settings.Namespace}
	return Cluster{
		Pods:     typed[corev1.Pod, corev1.PodList](in, "pods"),
		Claims:   typed[corev1.PersistentVolumeClaim, corev1.PersistentVolumeClaimList](in, "persistentvolumeclaims"),
		Secrets:  typed[corev1.Secret, corev1.SecretList](in, "secrets"),
		Events:   typed[corev1.Event, corev1.EventList](in, "events"),
		Accounts: typed[corev1.ServiceAccount, corev1.ServiceAccountList](in, "serviceaccounts"),
		Dial:     new(net.Dialer).DialContext,
	}, nil
}

type namespace struct {
	client rest.Interface
	codec  runtime.ParameterCodec
	name   string
}

func typed[O, L any, Object interface {
	*O
	runtime.Object
	metav1.Object
}, List interface {
	*L
	runtime.Object
}](in namespace, resource string) Resource[Object, List] {
	return gentype.NewClientWithList(resource, in.client, in.codec, in.name, func() Object { return new(O) }, func() List { return new(L) })
}

// call makes one call within callPatience.
func call[Argument, Options, Result any](ctx context.Context, f func(context.Context, Argument, Options) (Result, error), argument Argument) (Result, error) {
	ctx, cancel := context.WithTimeout(ctx, callPatience)
	defer cancel()
	var options Options
	return f(ctx, argument, options)
}

// deleteObject takes one that has gone, or is another than uid, for deleted. uid may be "".
func deleteObject[Object, List any](ctx context.Context, from Resource[Object, List], name string, uid types.UID) error {
	ctx, cancel := context.WithTimeout(ctx, callPatience)
	defer cancel()
	var options metav1.DeleteOptions
	if uid != "" {
		options.Preconditions = &metav1.Preconditions{UID: &uid}
	}
	if err := from.Delete(ctx, name, options); !apierrors.IsNotFound(err) && !apierrors.IsConflict(err) {
		return err
	}
	return nil
}

// refusal words a call's failure for a user. what is the thing that berth wanted.
func refusal(what string, err error) error {
	var status apierrors.APIStatus
	if errors.As(err, &status) && status.Status().Code < 500 {
		return unmet("Kubernetes refuses %s: %.600s; an operator can run `berth doctor` in the server's pod", what, status.Status().Message)
	}
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err
	}
	return unmet("Kubernetes' API server does not answer (%.200v), so it cannot be asked for %s; running workspaces go on, and you can try again later", err, what)
}

func unmet(format string, args ...any) error {
	return &backend.UnmetError{Reason: fmt.Sprintf(format, args...)}
}
