package e2e

import (
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"golang.org/x/crypto/bcrypt"
)

// imageRegistry is Debian's docker-registry on loopback.
type imageRegistry struct {
	*process
	address, storage string
}

// startRegistry asks for the password of ada, unless that is "".
func startRegistry(t *testing.T, password string) *imageRegistry {
	t.Helper()
	needBinary(t)
	dir := t.TempDir()
	config := "version: 0.1\nstorage: {filesystem: {rootdirectory: " + dir + "}}\nhttp: {addr: '127.0.0.1:0'}\n"
	if password != "" {
		hash, err := bcrypt.GenerateFromPassword([]byte(password), bcrypt.MinCost)
		must(t, err)
		writeFile(t, dir+"/htpasswd", "ada:"+string(hash)+"\n")
		config += "auth: {htpasswd: {realm: test, path: " + dir + "/htpasswd}}\n"
	}
	writeFile(t, dir+"/config.yml", config)
	r := &imageRegistry{process: launch(t, exec.Command("docker-registry", "serve", dir+"/config.yml")), storage: dir}
	listeningOn := regexp.MustCompile(`listening on (127\.0\.0\.1:\d+)`)
	eventually(t, "the registry", func() bool { return listeningOn.MatchString(r.stderr.String()) })
	r.address = listeningOn.FindStringSubmatch(r.stderr.String())[1]
	return r
}

func (r *imageRegistry) push(repository string, img v1.Image, options ...remote.Option) string {
	r.t.Helper()
	ref, err := name.ParseReference(r.address + "/" + repository)
	must(r.t, err)
	must(r.t, remote.Write(ref, img, options...))
	return ref.Name()
}

// imageOfTrees makes a layer of each directory.
func imageOfTrees(t *testing.T, env string, trees ...string) v1.Image {
	t.Helper()
	img, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{OS: "linux", Architecture: runtime.GOARCH, Config: v1.Config{Env: []string{env}}})
	must(t, err)
	for _, tree := range trees {
		path := filepath.Join(t.TempDir(), "layer.tgz")
		run(t, exec.Command("tar", "-I", "gzip -1", "--numeric-owner", "--anchored", "--exclude=./var/cache/apt/archives/*.deb",
			"--exclude=./var/lib/apt/lists/*_*", "--exclude=./usr/share/doc", "--exclude=./usr/share/locale", "-cf", path, "-C", tree, ".")).ok()
		layer, err := tarball.LayerFromFile(path)
		must(t, err)
		img, err = mutate.AppendLayers(img, layer)
		must(t, err)
	}
	return img
}

// treeBy returns a new directory that a script has filled.
func treeBy(t testing.TB, script string) string {
	t.Helper()
	needBinary(t)
	cmd := exec.Command("sh", "-ec", "umask 022; "+script)
	cmd.Dir = t.TempDir()
	run(t, cmd).ok()
	return cmd.Dir
}

// smallTree is busybox and a file that names the version. Its owner is unknown to the host.
func smallTree(t testing.TB, version string) string {
	t.Helper()
	return treeBy(t, `mkdir bin srv; cp /bin/busybox bin; for p in sh cat ls id sleep; do ln -s busybox bin/$p; done
		echo `+version+` >srv/version; chown -R 4321:4321 srv`)
}

func onImage(workspace, ref string) string {
	return fmt.Sprintf("[workspaces.%q]\nimage = %q\n", workspace, ref)
}

// stored lists the unpacked trees, whole or not.
func (s *server) stored() []string {
	paths, _ := filepath.Glob(s.state + "/images/*/*")
	return paths
}

func TestDebianFromARegistry(t *testing.T) {
	t.Parallel()
	r := startRegistry(t, "open")
	ref := r.push("team/debian:12", imageOfTrees(t, "TEAM=shop", debianRoot(t), treeBy(t,
		`mkdir -p usr/bin srv; touch usr/bin/.wh.perl; echo linked >srv/a; ln srv/a srv/b; cp /bin/busybox srv/id; chmod 6755 srv/id`,
	)), remote.WithAuth(&authn.Basic{Username: "ada", Password: "open"}))
	s := serve(t, onImage("*", ref))

	s.ssh("mia", "shop", "true").fails(125, "berth: cannot pull the image "+ref, "refused access", "config.json")
	must(t, os.Mkdir(s.path(".docker"), 0o700))
	writeFile(t, s.path(".docker/config.json"), fmt.Sprintf(`{"auths": {%q: {"auth": %q}}}`, r.address, base64.StdEncoding.EncodeToString([]byte("ada:open"))))
	s.berth("image", "pull", r.address+"/team/debian:13").fails(1, "no such image")

	first := s.ssh("mia", "shop", `echo $TEAM; . /etc/os-release; echo $ID; test -e /usr/bin/perl || echo no perl
		test /srv/a -ef /srv/b && cat /srv/b; /srv/id -u; find /usr/bin /srv -perm /6000`)
	equal(t, "inside", first.ok(), "shop\ndebian\nno perl\nlinked\n1000")
	equal(t, "a pull on pipes says", first.stderr, "")

	r.signal(syscall.SIGKILL)
	r.wait()
	for _, workspace := range []string{"scratch-1", "scratch-2"} {
		s.ssh("mia", workspace, "true").ok()
	}
	equal(t, "trees", len(s.stored()), 1)
	contains(t, s.berth("image", "list").ok(), ref, "scratch-1,scratch-2,shop")
}

func TestAnImageFromPullToPrune(t *testing.T) {
	t.Parallel()
	r := startRegistry(t, "")
	ref := r.push("small:1", imageOfTrees(t, "A=1", smallTree(t, "one")))
	s := serve(t, onImage("*", ref))
	old := s.berth("image", "pull", ref).ok()
	equal(t, "the first version", s.ssh("mia", "shop", "cat /srv/version").ok(), "one")

	r.push("small:1", imageOfTrees(t, "A=1", smallTree(t, "two")))
	equal(t, "name", s.ssh("ada", "shop", "berth image pull --json "+ref).objects()[0].text("name"), ref)
	equal(t, "a running workspace", s.ssh("mia", "shop", "cat /srv/version").ok(), "one")
	equal(t, "a new one", s.ssh("mia", "scratch-1", "cat /srv/version").ok(), "two")

	s.stop(syscall.SIGKILL)
	s.start()
	s.berth("image", "remove", old).fails(1, "in use by shop")
	s.berth("image", "remove", ref).fails(1, "in use by scratch-1")
	equal(t, "pruned while in use", s.berth("image", "prune").ok(), "")

	s.berth("workspace", "stop", "shop").ok()
	s.berth("workspace", "delete", "--yes", "scratch-1").ok()
	pruned := s.berth("image", "prune", "--json").objects()
	equal(t, "only the unnamed one is pruned", len(pruned) == 1 && pruned[0].text("id") == old, true)
	contains(t, s.berth("image", "remove", ref).ok(), "removed")
	s.berth("image", "remove", ref).fails(1, "there is no image")
	equal(t, "trees", len(s.stored()), 0)

	// A registry that serves other bytes than it should.
	img := imageOfTrees(t, "A=1", smallTree(t, "three"))
	ref = r.push("small:3", img)
	manifest, err := img.Manifest()
	must(t, err)
	hex := manifest.Layers[0].Digest.Hex
	blob := filepath.Join(r.storage, "docker/registry/v2/blobs/sha256", hex[:2], hex, "data")
	data := []byte(readFile(t, blob))
	data[4]++ // in gzip's time stamp, so that it still unpacks
	writeFile(t, blob, string(data))
	s.berth("image", "pull", ref).fails(1, "layer 1 of 1", hex)
	equal(t, "trees", len(s.stored()), 0)
}

func TestImagesFromTheHostsDisk(t *testing.T) {
	t.Parallel()
	s := prepare(t, onImage("a", "dir:"+smallTree(t, "dir"))+onImage("b", "oci:layout")+onImage("c", "archive:saved.tar")+onImage("shop", "dir:missing"))
	path, err := layout.Write(s.path("layout"), empty.Index)
	must(t, err)
	must(t, path.AppendImage(imageOfTrees(t, "A=1", smallTree(t, "oci"))))
	must(t, tarball.WriteToFile(s.path("saved.tar"), name.MustParseReference("registry.example.com/small:1"), imageOfTrees(t, "A=1", smallTree(t, "archive"))))
	s.start()
	for workspace, want := range map[string]string{"a": "dir", "b": "oci", "c": "archive"} {
		equal(t, workspace, s.ssh("ada", workspace, "cat /srv/version").ok(), want)
	}
	missing := s.ssh("mia", "shop", "true")
	missing.fails(125, "cannot pull the image of shop", "no such file")
	equal(t, "a member sees the host's path", strings.Contains(missing.stderr, s.dir), false)

	equal(t, "a relative path", s.berth("image", "pull", "--json", "oci:layout").objects()[0].text("name"), "oci:"+s.path("layout"))
	launchOnTerminal(t, s.command("image", "pull", "dir:"+smallTree(t, "bar"))).expect(`berth: pulling dir:.*\x1b\[Ksha256:\w{64}\r\n`)

	for _, line := range []string{"list", "prune", "pull 127.0.0.1:1/none", "remove none"} {
		for _, user := range []string{"coder", "mia"} {
			s.ssh(user, "shop", "berth image "+line).fails(126, "only an operator")
		}
	}
	for _, line := range []string{"pull oci:", "pull dir:", "pull archive:", "remove oci:"} {
		s.ssh("ada", "shop", "berth image "+line+s.path("layout")).fails(126, "only on the server's own machine")
	}
	equal(t, "an operator's list", len(s.ssh("ada", "shop", "berth image list --json").objects()), 4)
	equal(t, "an operator's prune", len(s.ssh("ada", "shop", "berth image prune --json").objects()), 1)
}

func TestLoginsWaitForOnePull(t *testing.T) {
	t.Parallel()
	r := startRegistry(t, "")
	img := imageOfTrees(t, "A=1", smallTree(t, "one"))
	r.push("small:1", img)
	manifest, err := img.Manifest()
	must(t, err)

	// In front of the registry, this holds back the second half of the layer.
	var fetches atomic.Int32
	rest := make(chan struct{})
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: r.address})
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if !strings.HasSuffix(request.URL.Path, manifest.Layers[0].Digest.Hex) {
			proxy.ServeHTTP(w, request)
			return
		}
		fetches.Add(1)
		whole := httptest.NewRecorder()
		proxy.ServeHTTP(whole, request)
		_, _ = io.CopyN(w, whole.Body, int64(whole.Body.Len()/2))
		w.(http.Flusher).Flush()
		select {
		case <-rest:
			_, _ = io.Copy(w, whole.Body)
		case <-request.Context().Done():
		}
	}))
	t.Cleanup(front.Close)
	s := serve(t, onImage("*", front.Listener.Addr().String()+"/small:1"))
	waiting := func(workspace string) *process {
		p := launchOnTerminal(t, s.client("mia", workspace, "-t", "cat /srv/version"))
		p.expect(`berth: pulling the image .*\[=+ +\] +50% of`)
		return p
	}

	waiting("shop")
	s.stop(syscall.SIGKILL)
	s.start()
	equal(t, "what a killed daemon left", len(s.stored())+len(s.berth("image", "list", "--json").objects()), 0)

	impatient := waiting("shop")
	impatient.press("\x03")
	equal(t, "exit after Ctrl-C", impatient.wait().code, 130)
	waiting("shop").signal(syscall.SIGKILL)
	one, other := waiting("shop"), waiting("scratch-1")
	close(rest)
	for _, p := range []*process{one, other} {
		p.expect(`\x1b\[K`)
		contains(t, p.wait().ok(), "one")
	}
	equal(t, "fetches under the two daemons", fetches.Load(), 2)
}
