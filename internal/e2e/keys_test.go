package e2e

import (
	"crypto/ed25519"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"
)

// withOptions lists mia's key with authorized_keys options.
func (s *server) withOptions(options, config string) {
	s.t.Helper()
	writeFile(s.t, s.path("mia.pub"), options+" "+string(ssh.MarshalAuthorizedKey(s.signer("mia").PublicKey())))
	s.reload(team + config)
}

// verbose shows banners and the reasons for refused channels.
func (s *server) verbose(user string, args ...string) result {
	s.t.Helper()
	cmd := s.client(user, "shop", args...)
	cmd.Args = append([]string{"ssh", "-o", "LogLevel=INFO"}, cmd.Args[1:]...)
	return run(s.t, cmd)
}

func (s *server) keygen(args ...string) {
	s.t.Helper()
	cmd := exec.Command("ssh-keygen", append([]string{"-q"}, args...)...)
	cmd.Dir = s.dir
	run(s.t, cmd).ok()
}

func TestKeyTypes(t *testing.T) {
	t.Parallel()
	s := serve(t, "")
	for i, options := range [][]string{{"-t", "ecdsa", "-b", "256"}, {"-t", "ecdsa", "-b", "521"}, {"-t", "rsa", "-b", "2048"}} {
		name := fmt.Sprint("user", i)
		s.makeKey(name, options...)
		s.berth("user", "add", name, "--role", "operator", "--key", name+".pub").ok()
		s.ssh(name, "shop", "berth version").ok()
	}
	for _, algorithm := range []string{"rsa-sha2-256", "rsa-sha2-512"} {
		s.ssh("user2", "shop", "-o", "PubkeyAcceptedAlgorithms="+algorithm, "berth version").ok()
	}
}

// securityKey does in software what a FIDO authenticator does (OpenSSH's PROTOCOL.u2f).
type securityKey struct {
	private ed25519.PrivateKey
	touched byte
}

func (k securityKey) PublicKey() ssh.PublicKey {
	key, _ := ssh.ParsePublicKey(ssh.Marshal(struct{ Type, Key, Application string }{
		ssh.KeyAlgoSKED25519, string(k.private.Public().(ed25519.PublicKey)), "ssh:",
	}))
	return key
}

func (k securityKey) Sign(_ io.Reader, data []byte) (*ssh.Signature, error) {
	application, message, flagsAndCounter := sha256.Sum256([]byte("ssh:")), sha256.Sum256(data), []byte{k.touched, 0, 0, 0, 1}
	signed := string(application[:]) + string(flagsAndCounter) + string(message[:])
	return &ssh.Signature{Format: ssh.KeyAlgoSKED25519, Blob: ed25519.Sign(k.private, []byte(signed)), Rest: flagsAndCounter}, nil
}

func TestSecurityKeys(t *testing.T) {
	t.Parallel()
	s := serve(t, "")
	private := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	for _, c := range []struct {
		options string
		touched byte
		want    bool
	}{{"", 1, true}, {"", 0, false}, {"no-touch-required", 0, true}, {"verify-required", 1, false}} {
		key := securityKey{private, c.touched}
		writeFile(t, s.path("mia.pub"), c.options+" "+string(ssh.MarshalAuthorizedKey(key.PublicKey())))
		s.reload(team)
		if _, err := s.handshake(s.connect(), "shop", ssh.PublicKeys(key)); (err == nil) != c.want {
			t.Errorf("%+v: %v", c, err)
		}
	}
}

func TestKeyOptionsAtSignIn(t *testing.T) {
	t.Parallel()
	s := serve(t, "")
	for options, refusal := range map[string]string{
		`from="192.0.2.0/24,127.0.0.*",expiry-time="29991231Z"`: "",
		`from="127.0.0.0/8,!127.0.0.1"`:                         "may not sign in from 127.0.0.1 (from)",
		`expiry-time="20200101"`:                                "(expiry-time)",
		`tunnel="0"`:                                            `cannot enforce the key option "tunnel"`,
	} {
		s.withOptions(options, "")
		if r := s.verbose("mia", "berth version"); refusal == "" {
			r.ok()
		} else {
			r.fails(255, refusal, "Permission denied")
		}
	}
	for _, reason := range []string{"source-address", "expired", "bad-option"} {
		s.recorded("event", "auth.refused", "user", "mia", "reason", reason)
	}

	// Only that key is refused, and the operator is told.
	s.withOptions(`environment="A=1"`, "")
	s.ssh("coder", "shop", "berth version").ok()
	contains(t, s.berth("config", "check").stderr, `of mia is refused: berth cannot enforce the key option "environment"`)
	run(t, withInput(s.command("user", "add", "sam", "--role", "member", "--key", "-"), "cert-authority "+readFile(t, s.path("stranger.pub")))).
		fails(1, `"cert-authority"`)
}

func TestKeyRestrictions(t *testing.T) {
	t.Parallel()
	const config = "[defaults]\nssh_agent = true\n"
	s := serve(t, config)
	s.startEcho("shop")
	held := s.hold("mia", "shop")
	for options, want := range map[string]string{
		"no-X11-forwarding,no-user-rc":                 "pty local unix remote agent",
		"restrict":                                     "",
		"restrict,pty":                                 "pty",
		"restrict,port-forwarding":                     "local unix remote",
		"no-pty,no-agent-forwarding":                   "local unix remote",
		"no-port-forwarding":                           "pty agent",
		`permitopen="localhost:8000",permitlisten="1"`: "pty local agent",
		`permitopen="localhost:1",permitlisten="127.0.0.1:9000"`: "pty remote agent",
	} {
		s.withOptions(options, config)
		client := s.dial("mia")
		session, err := client.NewSession()
		must(t, err)
		var allowed []string
		note := func(name string, ok bool) {
			if ok {
				allowed = append(allowed, name)
			}
		}
		note("pty", session.RequestPty("xterm", 24, 80, nil) == nil)
		note("local", ask(client, "tcp", "localhost:8000") == "shop:hi")
		note("unix", ask(client, "unix", "/tmp/echo.sock") == "shop:hi")
		listener, err := client.Listen("tcp", "127.0.0.1:9000")
		note("remote", err == nil && listener.Close() == nil)
		agent, _ := session.SendRequest("auth-agent-req@openssh.com", true, nil)
		note("agent", agent)
		equal(t, options, strings.Join(allowed, " "), want)
	}
	held.wait().fails(125, "the options of your key have changed")
}

func TestAForcedCommandHoldsForEveryRequest(t *testing.T) {
	t.Parallel()
	s := serve(t, "")
	s.withOptions(`command="echo \"forced: ${SSH_ORIGINAL_COMMAND-shell}\""`, "")
	equal(t, "exec", s.ssh("mia", "shop", "touch ran").ok(), "forced: touch ran")
	equal(t, "shell", s.ssh("mia", "shop", "-T").ok(), "forced: shell")
	equal(t, "berth's own", s.ssh("mia", "shop", "berth workspace stop shop").ok(), "forced: berth workspace stop shop")
	equal(t, "SFTP", s.ssh("mia", "shop", "-s", "sftp").ok(), "forced: internal-sftp")
	equal(t, "files", s.ssh("ada", "shop", "ls").ok(), "")

	s.withOptions(`command="berth version"`, "")
	contains(t, s.ssh("mia", "shop", "berth list").ok(), "berth ")
	s.withOptions(`command=""`, "")
	equal(t, "an empty command", s.ssh("mia", "shop", "echo ran").ok(), "")

	s.withOptions(`command="internal-sftp"`, "")
	s.script("echo x >f; scp -q f w:").ok()
	s.ssh("mia", "shop", "touch ran")
	equal(t, "files", s.ssh("ada", "shop", "ls").ok(), "f")
}

func TestUserCertificates(t *testing.T) {
	t.Parallel()
	s := prepare(t, "")
	s.makeKey("ca")
	s.makeKey("rsa-ca", "-t", "rsa", "-b", "2048")
	s.makeKey("untrusted")
	writeFile(t, s.path("cas"), readFile(t, s.path("ca.pub"))+readFile(t, s.path("rsa-ca.pub")))
	const trust = "user_ca_file = \"cas\"\n"
	s.configure(trust + team)
	s.start()
	// ssh offers stranger-cert.pub along with the key.
	sign := func(options string) { s.keygen(append(strings.Fields("-I id "+options), "stranger.pub")...) }

	for options, refusal := range map[string]string{
		"-s ca -n mia -V -1m:+1h":                    "",
		"-s rsa-ca -n nobody,Mia":                    "",
		"-s ca -n mia -O source-address=127.0.0.0/8": "",
		"-s ca -n mia -O source-address=192.0.2.1":   "(source-address)",
		"-s ca -n mia -V -2h:-1h":                    "certificate expired",
		"-s ca -n mia -V +1h:+2h":                    "not valid yet",
		"-s ca":                                      "Permission denied",
		"-s ca -n shop":                              "no principal",
		"-s ca -n mia -O critical:unheard-of":        `option "unheard-of"`,
		"-s untrusted -n mia":                        "Permission denied",
		"-s rsa-ca -t ssh-rsa -n mia":                "Permission denied",
		"-s ca -h -n mia":                            "Permission denied",
	} {
		sign(options)
		if r := s.verbose("stranger", "berth ssh-config --json"); refusal == "" {
			equal(t, options, r.objects()[0].text("user"), "mia")
		} else if r.fails(255, refusal); refusal == "Permission denied" && strings.Contains(r.stderr, "berth:") {
			t.Errorf("%s: a stranger was told %q", options, r.stderr)
		}
	}

	sign("-s ca -n mia -O clear -O force-command=id")
	contains(t, s.ssh("stranger", "shop", "berth list").ok(), "uid=1000")
	s.verbose("stranger", "-W", "localhost:1").fails(255, "permit-port-forwarding")
	contains(t, s.verbose("stranger", "-tt").stderr, "PTY allocation request failed")
	s.reload(trust + team + "[defaults]\nssh_agent = true\n")
	sign("-s ca -n mia -O no-agent-forwarding")
	withAgent(s, s.client("stranger", "shop", "-A", "ssh-add -l")).fails(2, "permit-agent-forwarding")
	sign("-s ca -n mia")
	withAgent(s, s.client("stranger", "shop", "-A", "ssh-add -l")).ok()

	s.ssh("stranger", "vault", "true").fails(126, "mia may not use")
	held := s.hold("stranger", "shop")
	s.reload(team)
	held.wait().fails(125, "revoked")
}

func TestRevokedKeys(t *testing.T) {
	t.Parallel()
	s := prepare(t, "")
	s.makeKey("ca")
	s.keygen("-s", "ca", "-I", "laptop", "-n", "mia", "-z", "7", "stranger.pub")
	const config = "user_ca_file = \"ca.pub\"\nrevoked_keys_file = \"revoked\"\n" + team
	writeFile(t, s.path("revoked"), "")
	s.configure(config)
	s.start()

	held := s.hold("coder", "shop")
	writeFile(t, s.path("revoked"), "# lost\r\n"+readFile(t, s.path("coder.pub")))
	s.reload(config)
	held.wait().fails(125, "revoked")
	s.verbose("coder", "true").fails(255, "this key is revoked")

	// Lists as ssh-keygen -k makes them, in each of its encodings.
	for specification, revoked := range map[string]bool{
		"serial: 7": true, "serial: 8": false, "serial: 1-1000": true, "serial: 8-1000": false,
		"serial: 3\nserial: 5\nserial: 7\nserial: 9": true, "serial: 4\nserial: 6\nserial: 8\nserial: 10": false,
		"id: laptop": true, "id: desktop": false,
		"key: " + readFile(t, s.path("stranger.pub")): true, "key: " + readFile(t, s.path("ca.pub")): true,
		"sha1: " + readFile(t, s.path("stranger.pub")): true, "sha256: " + readFile(t, s.path("stranger.pub")): true,
		"sha256: " + readFile(t, s.path("coder.pub")): false,
	} {
		writeFile(t, s.path("specification"), specification+"\n")
		s.keygen("-k", "-f", "revoked", "-s", "ca.pub", "specification")
		s.reload(config)
		equal(t, specification, s.ssh("stranger", "shop", "berth version").code != 0, revoked)
	}

	list := readFile(t, s.path("revoked"))
	writeFile(t, s.path("revoked"), list[:len(list)-1])
	s.berth("config", "check").fails(1, "damaged")
	must(t, os.Remove(s.path("revoked")))
	s.berth("config", "check").fails(1, "no such file")
}

func TestHostCertificates(t *testing.T) {
	t.Parallel()
	s := serve(t, "")
	s.makeKey("ca")
	writeFile(t, s.path("known_hosts"), "@cert-authority * "+readFile(t, s.path("ca.pub")))
	connect := func() result {
		cmd := s.client("mia", "shop", "berth version")
		cmd.Args = append([]string{"ssh", "-o", "UserKnownHostsFile=" + s.path("known_hosts")}, cmd.Args[1:]...)
		return run(t, cmd)
	}
	connect().fails(255, "Host key verification failed")
	keys := filepath.Join(s.state, "host_keys")
	s.keygen("-s", "ca", "-h", "-I", "berth", "-n", "127.0.0.1", keys+"/ed25519.pub")
	s.reload(team)
	connect().ok()
	s.ssh("mia", "shop", "berth version").ok() // a client that knows the plain key

	s.keygen("-s", "ca", "-h", "-I", "other", "stranger.pub")
	writeFile(t, keys+"/ed25519-cert.pub", readFile(t, s.path("stranger-cert.pub")))
	s.reload(team)
	contains(t, s.log(), "reload refused", "is for another key")
	connect().ok()
}
