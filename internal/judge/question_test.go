package judge

import (
	"testing"

	"github.com/berth-ssh/berth/internal/redact"
)

func TestQuoteShowsWhereEachArgumentEnds(t *testing.T) {
	if got, want := Quote([]string{"rm", "-rf", "a b", "", "*", "x\ny", "--k=v"}, nil), `rm -rf 'a b' '' '*' $'x\ny' --k=v`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestQuoteRedactsASecretThatQuotingWouldRespell(t *testing.T) {
	secrets := redact.New(map[string]string{"T": "it's a secret"})
	if got, want := Quote([]string{"login", "it's a secret"}, secrets), `login '[redacted:T]'`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
