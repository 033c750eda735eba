package config

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
)

const onKubernetes = "backend = \"kubernetes\"\n[kubernetes]\n"

func TestWhatAPodCannotGiveIsRefusedWithTheReason(t *testing.T) {
	for _, table := range []string{"[defaults]", "[workspaces.shop]", `[workspaces."ci-*"]`, "[templates.web]"} {
		for line, reason := range map[string]string{
			`mounts = [{ host = "/srv", at = "/mnt" }]`: "no directory of a host", `host_etc = ["/etc/gitconfig"]`: "no host's /etc",
			`packages = ["jq"]`: "only one uid", `allow_hosts = ["Host.berth.internal:80"]`: "leads nowhere", "pids = 100": "podPidsLimit", `memory = "64MiB"`: "at least 128MiB",
		} {
			_, err := load(t, onKubernetes+table+"\n"+line)
			if text := fmt.Sprint(err); !strings.Contains(text, "berth.toml:4") || !strings.Contains(text, reason) {
				t.Errorf("%s %s gave %v", table, line, err)
			}
		}
	}
}

func TestTheBackendAndItsTableComeTogether(t *testing.T) {
	for text, want := range map[string]string{
		`backend = "kubernetes"`: "needs a [kubernetes] table", "[kubernetes]": `only for backend = "kubernetes"`, `backend = "docker"`: "local",
		onKubernetes + `namespace = "a b"`: "no name in Kubernetes", onKubernetes + `tolerate = [" "]`: "every taint",
	} {
		if _, err := load(t, text); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%q gave %v", text, err)
		}
	}
	plain := mustLoad(t, onKubernetes+"storage_class = \"fast\"\nvolume_size = \"20GiB\"\n")
	typed := mustLoad(t, "\ufeffbackend = \"Kubernetes\"\r\n\r\n[kubernetes]\r\nstorage_class = \"Fast\"\r\n")
	if !reflect.DeepEqual(plain.Kubernetes, typed.Kubernetes) {
		t.Errorf("%+v differs from %+v", typed.Kubernetes, plain.Kubernetes)
	}
}
