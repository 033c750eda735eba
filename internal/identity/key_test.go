package identity

import (
	"crypto/rand"
	"crypto/rsa"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"
)

func TestParseKeys(t *testing.T) {
	key, private, err := GenerateKey("a comment")
	if err != nil {
		t.Fatal(err)
	}
	text, _ := key.MarshalText()
	line := string(text)
	for _, good := range []string{line, "# c\n\n\t" + line + "  \n", strings.ReplaceAll(line, " ", "\u00a0"), strings.Replace(line, " ", "\t", 1)} {
		if keys, err := ParseKeys(good); err != nil || len(keys) != 1 || keys[0].Fingerprint() != key.Fingerprint() {
			t.Errorf("%q: %v, %v", good, keys, err)
		}
	}

	weak, err := rsa.GenerateKey(rand.Reader, 1024)
	if err != nil {
		t.Fatal(err)
	}
	weakPublic, _ := ssh.NewPublicKey(&weak.PublicKey)
	for bad, want := range map[string]string{
		string(private):                              "ssh-keygen -y",
		"PuTTY-User-Key-File-3: ssh-ed25519\n":       "puttygen",
		"---- BEGIN SSH2 PUBLIC KEY ----\n":          "ssh-keygen -i",
		line + "\n" + line[:40] + "\n" + line[40:]:   "line 2: not a public key",
		string(ssh.MarshalAuthorizedKey(weakPublic)): "1024 bits",
	} {
		if _, err := ParseKeys(bad); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %s", bad, err, want)
		}
	}
}

func TestAnUnknownRoleHasNoRights(t *testing.T) {
	u := User{Role: "root", Workspaces: []string{"*"}}
	if u.MayUse("shop") || u.Role.AtLeast(Agent) || u.PolicyName() != "guarded" {
		t.Errorf("%+v has rights", u)
	}
}
