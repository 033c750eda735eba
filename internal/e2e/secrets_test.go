package e2e

import (
	"fmt"
	"strings"
	"testing"
)

func TestASecretIsRedactedWhateverTheShellDoesToItsWhitespace(t *testing.T) {
	t.Parallel()
	secrets := []struct{ file, value string }{
		{"hunter2-a \n", "hunter2-a "},
		{"hunter2-b\n\n\n", "hunter2-b\n\n"},
		{"\ufeff \thunter2-c\r\n\r\n", " \thunter2-c\n"},
		{"\nhunter2-d  two\r\n\tthree \r\n", "\nhunter2-d  two\n\tthree "},
	}
	s := prepare(t, "")
	config := "[workspaces.shop.secrets]\n"
	for i, secret := range secrets {
		writeFile(t, s.path(fmt.Sprint("T", i)), secret.file)
		config += fmt.Sprintf("T%d = { file = \"T%[1]d\" }\n", i)
	}
	s.configure(team + config)
	s.start()
	for i, secret := range secrets {
		name := fmt.Sprint("T", i)
		equal(t, "the variable", s.ssh("mia", "shop", "printenv "+name).stdout, secret.value+"\n")
		script := strings.ReplaceAll(`echo $T .; echo "$T"; echo "$(printenv T)".; printf '%s\n' $T; printf %s $T`, "T", name)
		for _, terminal := range []string{"-T", "-tt"} {
			output := s.ssh("coder", "shop", terminal, script).ok()
			equal(t, "redactions in "+output, strings.Count(output, "[redacted:"+name+"]"), 5)
			equal(t, "a part shows in "+output, strings.Contains(output, "hunter2") || strings.Contains(output, "three"), false)
		}
	}
}
