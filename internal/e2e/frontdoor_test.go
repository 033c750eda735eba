package e2e

import (
	"bufio"
	"errors"
	"io"
	"math/rand/v2"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"
)

func TestOnlyAProvenKeySignsIn(t *testing.T) {
	t.Parallel()
	s := serve(t, "")
	for name, auth := range map[string][]ssh.AuthMethod{
		"none":        nil,
		"password":    {ssh.Password("")},
		"interactive": {ssh.KeyboardInteractive(func(string, string, []string, []bool) ([]string, error) { return nil, nil })},
		"unknown key": {publicKey(s, "stranger")},
		"forged":      {ssh.PublicKeys(impostor{s.signer("stranger"), s.signer("ada").PublicKey(), ssh.KeyAlgoED25519})},
	} {
		if _, err := s.handshake(s.connect(), "shop", auth...); err == nil {
			t.Errorf("%s: signed in", name)
		}
	}
	equal(t, "connections on record", len(having(s.trail(), "event", "connection.open")), 0)
}

// impostor offers one key and signs with another.
type impostor struct {
	signer  ssh.Signer
	offered ssh.PublicKey
	format  string
}

func (i impostor) PublicKey() ssh.PublicKey { return i.offered }

func (i impostor) Sign(random io.Reader, data []byte) (*ssh.Signature, error) {
	signature, err := i.signer.Sign(random, data)
	if err == nil {
		signature.Format = i.format
	}
	return signature, err
}

func TestAKeyThatWasOnlyOfferedGivesNoRights(t *testing.T) {
	t.Parallel()
	s := serve(t, "")
	// The unknown signature format fails that attempt without ending the connection.
	client, err := s.handshake(s.connect(), "shop",
		ssh.PublicKeys(impostor{s.signer("coder"), s.signer("ada").PublicKey(), "none"}, s.signer("coder")))
	must(t, err)
	session, err := client.NewSession()
	must(t, err)
	output, _ := session.CombinedOutput("berth user list")
	contains(t, string(output), "the role of coder is agent")
}

func TestStrangerLearnsNothingAndAUserIsToldWhy(t *testing.T) {
	t.Parallel()
	s := serve(t, "")
	s.ssh("ada", "vault", "true").ok()
	answer := func(user, workspace string) string {
		cmd := s.client(user, workspace, "true")
		cmd.Args = slices.Insert(cmd.Args, 1, "-o", "LogLevel=INFO") // shows banners
		return strings.ReplaceAll(run(t, cmd).stderr, workspace, "NAME")
	}
	contains(t, answer("stranger", "vault"), "Permission denied (publickey)")
	equal(t, "a stranger's answer", answer("stranger", "vault"), answer("stranger", "nowhere"))
	equal(t, "a stranger's answer", answer("stranger", "vault"), answer("stranger", "../etc"))
	equal(t, "an outsider's answer", answer("mia", "vault"), answer("mia", "nowhere"))

	s.ssh("mia", "vault", "true").fails(126, "berth: mia may not use the workspace vault", "shop, scratch-*")
	s.ssh("mia", "vault", "berth list").fails(126, "may not use")
	s.recorded("event", "auth.refused", "user", "mia", "workspace", "vault", "reason", "not-granted")
	s.recorded("event", "auth.refused", "user", "", "reason", "no-valid-key")
	equal(t, "nowhere", s.stateOf("nowhere"), "absent")
}

func TestLoginNames(t *testing.T) {
	t.Parallel()
	s := serve(t, "")
	equal(t, "folded", s.ssh("mia", "SHOP", "cat /proc/sys/kernel/hostname").ok(), "shop")
	for _, name := range []string{"tasks", strings.Repeat("n", 63)} {
		equal(t, "host name", s.ssh("ada", name, "uname -n").ok(), name)
	}
	for _, name := range []string{"../evil", "_evil", "evil.d", "ev\u00edl", "evil" + strings.Repeat("n", 60)} {
		s.ssh("ada", name, "true").fails(126, "not a valid name")
	}
	s.recorded("event", "auth.refused", "reason", "bad-name")
	if text := s.log() + s.berth("audit", "show", "--json").ok(); strings.Contains(text, "evil") {
		t.Errorf("a refused name was written down:\n%s", text)
	}
}

func TestWeakAlgorithmsAreRefused(t *testing.T) {
	t.Parallel()
	s := prepare(t, "[users.rsa]\nrole = \"operator\"\nkeys_file = \"rsa.pub\"\n")
	s.makeKey("rsa", "-t", "rsa", "-b", "2048")
	s.start()
	s.ssh("rsa", "shop", "berth version").ok()
	s.ssh("rsa", "shop", "-o", "PubkeyAcceptedAlgorithms=ssh-rsa", "true").fails(255)
	s.ssh("ada", "shop", "-o", "KexAlgorithms=diffie-hellman-group14-sha1", "true").fails(255)
	s.ssh("ada", "shop", "-c", "aes128-ctr", "-m", "hmac-sha1", "true").fails(255)

	s.reload("ciphers = [\"chacha20-poly1305@openssh.com\"]\n" + team)
	s.ssh("ada", "shop", "-c", "chacha20-poly1305@openssh.com", "berth version").ok()
	s.ssh("ada", "shop", "-c", "aes128-ctr", "true").fails(255)
}

func TestMalformedRequestsHarmNobodyElse(t *testing.T) {
	t.Parallel()
	s := serve(t, "")
	bystander := s.shell("ada")
	random := rand.New(rand.NewPCG(1, 2))
	noise := func() []byte {
		data := make([]byte, random.IntN(64))
		for i := range data {
			data[i] = byte(random.IntN(256))
		}
		return data
	}

	client := s.dial("mia")
	channel, requests, err := client.OpenChannel("session", noise())
	must(t, err)
	go ssh.DiscardRequests(requests)
	for _, kind := range []string{"pty-req", "env", "window-change", "signal", "exec", "subsystem", "x11-req", "unheard-of"} {
		for _, payload := range [][]byte{nil, {0xff, 0xff, 0xff, 0xff}, {0, 0, 0, 9, 'x'}, noise(), noise()} {
			if ok, err := channel.SendRequest(kind, true, payload); ok || err != nil {
				t.Errorf("%s % x: accepted %v, error %v", kind, payload, ok, err)
			}
		}
	}
	var refusal *ssh.OpenChannelError
	if _, _, err := client.OpenChannel("unheard-of", noise()); !errors.As(err, &refusal) {
		t.Errorf("an unknown channel type: %v", err)
	}
	for _, payload := range [][]byte{nil, {0xff, 0xff, 0xff, 0xff}, {0, 0, 0, 0}, {0, 0, 0, 1, 0, 0, 0, 0, 1}} {
		for _, kind := range []string{"direct-tcpip", "direct-streamlocal@openssh.com"} {
			if _, _, err := client.OpenChannel(kind, payload); !errors.As(err, &refusal) {
				t.Errorf("%s % x: %v", kind, payload, err)
			}
		}
		for _, kind := range []string{"tcpip-forward", "cancel-tcpip-forward", "streamlocal-forward@openssh.com"} {
			if ok, _, err := client.SendRequest(kind, true, payload); ok || err != nil {
				t.Errorf("%s % x: accepted %v, error %v", kind, payload, ok, err)
			}
		}
	}

	// Raw noise: in place of the greeting, in place of the first packet, and inside an encrypted stream.
	for i := range 20 {
		conn := s.connect()
		switch i % 3 {
		case 1:
			_, _ = io.WriteString(conn, "SSH-2.0-test\r\n")
		case 2:
			_, err := s.handshake(conn, "shop", publicKey(s, "mia"))
			must(t, err)
		}
		_, _ = conn.Write(slices.Concat(noise(), noise(), noise()))
		conn.Close()
	}
	bystander.press("echo still$((1+1))\r")
	bystander.expect("still2")
	s.ssh("mia", "shop", "true").ok()
}

func TestResizesBeforeTheCommandApply(t *testing.T) {
	t.Parallel()
	session, err := serve(t, "").dial("mia").NewSession()
	must(t, err)
	must(t, session.RequestPty("xterm", 24, 80, nil))
	for rows := range 100 {
		must(t, session.WindowChange(rows+1, 90))
	}
	output, err := session.Output("stty size")
	must(t, err)
	equal(t, "size", string(output), "100 90\r\n")
}

func TestSeveralListeners(t *testing.T) {
	t.Parallel()
	s := prepare(t, "")
	s.startWith(s.command("serve", "--listen", "127.0.0.1:0", "--listen", "127.0.0.2:0"))
	eventually(t, "both listeners", func() bool { return len(listening.FindAllString(s.log(), -1)) == 2 })
	s.address = listening.FindAllStringSubmatch(s.log(), -1)[1][1]
	must(t, s.dial("ada").Close())

	other := prepare(t, "")
	other.berth("serve", "--listen", s.address).fails(1, "address already in use", "--listen")
}

func TestPrintedBlockConnects(t *testing.T) {
	t.Parallel()
	s := serve(t, "")
	directions := s.berth("ssh-config", "--user", "mia", "--json").objects()[0]
	block := s.berth("ssh-config", "--user", "mia").ok()
	contains(t, block, directions.text("known_hosts"), "IdentitiesOnly yes")
	writeFile(t, s.path("block"), block)
	writeFile(t, s.path("known"), directions.text("known_hosts"))
	run(t, exec.Command("ssh", "-F", s.path("block"), "-o", "UserKnownHostsFile="+s.path("known"), "-o", "BatchMode=yes", "shop.berth", "true")).ok()
	s.recorded("event", "session.open", "user", "mia", "workspace", "shop")

	// Editors list the hosts that have no wildcard.
	s.ssh("ada", "vault", "true").ok()
	s.ssh("ada", "scratch-1", "true").ok()
	hosts := regexp.MustCompile(`(?m)^Host .*`).FindAllString(s.ssh("mia", "shop", "berth ssh-config").ok(), -1)
	equal(t, "hosts", strings.Join(hosts, ", "), "Host scratch-1.berth, Host shop.berth, Host berth *.berth")

	s.reload("public_address = \"dev.example.com:22\"\n" + team)
	remote := s.ssh("coder", "shop", "berth ssh-config").ok()
	contains(t, remote, "HostName dev.example.com", "Port 22", "# dev.example.com ssh-ed25519", "IdentityFile ~/.ssh/berth_coder")
}

func TestANearClientGetsGCMIfItHasThat(t *testing.T) {
	t.Parallel()
	s := serve(t, "")
	agreed := func(options ...string) string {
		r := s.ssh("mia", "shop", append(options, "-v", "true")...)
		r.ok()
		return regexp.MustCompile(`client->server cipher: (\S+)`).FindStringSubmatch(r.stderr)[1]
	}
	// On a busy machine a client can seem far, or be late with its offer.
	eventually(t, "GCM", func() bool { return agreed("-c", "aes128-ctr,aes256-gcm@openssh.com") == "aes256-gcm@openssh.com" })
	equal(t, "without GCM", agreed("-c", "aes256-ctr"), "aes256-ctr")
	s.reload("ciphers = [\"aes128-ctr\", \"aes128-gcm@openssh.com\"]\n" + team)
	equal(t, "with a GCM that the server lacks", agreed("-c", "aes128-ctr,aes256-gcm@openssh.com"), "aes128-ctr")

	// Clients that wait for the server, or send nonsense, still get its version once, and then its offer.
	for _, hello := range []string{"SSH-2.0-OpenSSH_9.2\r\n", "SSH-2.0-other\r\n", "SSH-2.0-OpenSSH_9.2\r\n\x00\x00\x10\x00" + strings.Repeat("x", 4093)} {
		conn := s.connect()
		must(t, conn.SetDeadline(time.Now().Add(patience)))
		_, err := conn.Write([]byte(hello))
		must(t, err)
		answer := bufio.NewReader(conn)
		version, err := answer.ReadString('\n')
		must(t, err)
		contains(t, version, "SSH-2.0-OpenSSH_compat_berth_")
		header, err := answer.Peek(6)
		must(t, err)
		equal(t, "the type of the first packet", header[5], 20)
	}
}
