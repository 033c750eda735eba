package textfile

import (
	"strings"
	"testing"
)

func TestEveryEncodingGivesTheSameText(t *testing.T) {
	for _, saved := range []string{
		"é\nb\n", "\ufeffé\r\n\ufeffb\r\n", "é\rb\r",
		"\xff\xfe\xe9\x00\r\x00\n\x00b\x00\n\x00", "\xfe\xff\x00\xe9\x00\n\x00b\x00\n",
	} {
		if got, err := ReadAll(strings.NewReader(saved)); err != nil || got != "é\nb\n" {
			t.Errorf("%q: %q, %v", saved, got, err)
		}
	}
}

func TestAnEndlessFileIsRefused(t *testing.T) {
	if _, err := Read("/dev/zero"); err == nil || !strings.Contains(err.Error(), "/dev/zero: the text is over the limit") {
		t.Error(err)
	}
}
