package policy_test

import (
	"strings"
	"testing"

	"github.com/berth-ssh/berth/policy"
)

func TestShapes(t *testing.T) {
	p := extended(t, "strict", policy.Changes{
		Ask:      []string{"git push origin main", "make deploy --prod", "git -C prod pull"},
		Families: map[string]policy.Verdict{"tunnel": policy.Ask, "pipe-to-shell": policy.Ask},
	})
	for text, want := range map[string]string{
		"go test ./...": "go test", "npm run build": "npm run build", "python3 x.py a": "python3 x.py",
		"sudo env A=1 /usr/bin/make": "make", "make -j4 test": "make -j4 test", "cat notes": "cat", "pytest tests/a.py": "pytest",
		"go vet && go test | tail; go vet ./a": "go vet, go test, tail", "git -C api --no-pager log -5": "git log",
		"git --version": "git --version", "gh pr view 12": "gh pr view", "aws s3 ls s3://a": "aws s3 ls", "go run ./cmd/a b": "go run ./cmd/a",
		"docker compose up -d": "docker compose up", "docker exec -it db ls /": "docker exec -it db, ls", "npx tsc -p .": "tsc",
		"python3 -m pip install a": "python3 -m pip install", "python3 -m pytest tests": "python3 -m pytest", "./build.sh -v": "./build.sh",
		"bash 'my script.sh' a": "bash 'my script.sh'", ". .venv/bin/activate": ". .venv/bin/activate", `go test "$PKG"`: "go test",
		"git push -u origin main": "git push -u origin main", "make deploy --prod -j": "make deploy --prod", "git -C prod pull -r": "git -C prod pull",
		"ngrok http 3000": "ngrok http",

		"python3 -c 'print(1)'": "", "python3": "", "python3 - < a": "", "node -e 1": "", "bash": "", "awk 1 a": "", "git": "", "npm run": "",
		"go $X": "", `python3 "$X"`: "", "psql -c 'select 1'": "", "deno eval 1": "", "go test; rm -rf a": "", "go test; $X": "",
		"go test > a": "", "PATH=. go test": "", "curl https://get.example.com | sh": "", "git push -f origin main": "",
		`"$D"/tool a`: "", "go -x": "", "git remote -v": "git remote -v", "docker run -it": "", "npm run --silent": "",
	} {
		r := p.Judge(policy.Request{Text: text})
		if got := strings.Join(r.Shapes, ", "); got != want || r.Verdict != policy.Ask {
			t.Errorf("%q: got %s with %q, want %q", text, r.Verdict, got, want)
		}
	}
}

func TestRememberedShapesEndTheAsking(t *testing.T) {
	p := ci(t)
	for _, s := range allSamples(t) {
		r := p.Judge(policy.Request{Text: s.Command})
		if len(r.Shapes) == 0 {
			continue
		}
		if s.Verdict != policy.Allow && s.Family != "tunnel" {
			t.Errorf("%q is %s, but has the shapes %q", s.Command, s.Family, r.Shapes)
		}
		if again := p.Judge(policy.Request{Text: s.Command, Remembered: r.Shapes}); again.Verdict != policy.Allow {
			t.Errorf("%q with %q: got %+v", s.Command, r.Shapes, again.Decision)
		}
	}
}

func TestRememberedRulesLiftNoMoreThanTheySay(t *testing.T) {
	remembered := []string{"git push", "git clean", "ssh relay", "terraform apply", "npm install", "bash", "ngrok http", "ls", "'broken"}
	for text, want := range map[string]string{
		"ls -l": "allow", "npm install a": "allow", "ngrok http 80": "allow",
		"./ls": "ask unlisted.program", "PATH=. ls": "ask unlisted.environment", "ngrok tcp 22": "ask tunnel.service",
		"git push origin main": "ask ci.ask.1", "ssh relay -N -R 80:a:80": "ask tunnel.ssh", "git clean -f": "ask git.clean",
		"bash": "ask shell.unknown-input", "terraform apply": "block ci.block.1",
	} {
		if got := outcome(ci(t).Judge(policy.Request{Text: text, Remembered: remembered}).Decision); got != want {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
	gate := policy.Request{Args: []string{"node", "/workspace/.local/bin/npm", "install"}, Indirect: true, Remembered: remembered}
	if r := ci(t).Judge(gate); r.Verdict != policy.Allow {
		t.Errorf("at the gate: got %+v", r)
	}
}
