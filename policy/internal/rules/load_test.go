package rules

import (
	"slices"
	"strings"
	"testing"
	"testing/fstest"
)

func TestEveryFindingIsFitForAMessage(t *testing.T) {
	families := strings.Fields(`mining tunnel escape net-attack root-delete fork-bomb disk power
		pipe-to-shell irreversible unclassifiable unlisted`)
	for id, f := range Load().findings {
		if id == "" || !slices.Contains(families, f.Family) {
			t.Errorf("%+v lacks an id or a known family", f)
		}
		if f.Reason == "" || f.Reason != strings.ToLower(f.Reason) || strings.ContainsAny(f.Reason, ".;\n") {
			t.Errorf("%s: %q is not one lower-case clause", id, f.Reason)
		}
	}
}

func TestFindingsThatCodeRaisesAreInTheData(t *testing.T) {
	for _, id := range []string{
		NoPolicy, ShellRequest, UnknownInput, UnknownProgram, BadSyntax, NulByte, ParserFailed,
		TooLong, TooDeep, TooMuchWork, RunsDownload, ReverseShell, ForkingFunction, ForkingLoop,
		DestructiveVerb, UnlistedProgram, UnlistedSetting, UnlistedWrite,
	} {
		if _, ok := Load().findings[id]; !ok {
			t.Errorf("%s is missing", id)
		}
	}
	if !Load().Finding("no.such-rule").Final {
		t.Error("a missing rule does not refuse")
	}
}

func TestProgramsNameOnlyWhatExists(t *testing.T) {
	outputs := []Output{"", PrintsDownload, PrintsSocket, PrintsFiles, PrintsLines, PrintsInput, PrintsProgram, PrintsPath, PrintsTemp}
	sources := []Source{"", ReadsShell, ReadsScript, ReadsInput, ReadsOperands, ReadsWords}
	passings := []Passing{AsArgv, AsText, AsEither, AsEach, AsKeys, AsNothing, AsXargs, AsParallel, AsAlias, AsSelf, AsFound, AsFind}
	for name, p := range Load().programs {
		if !slices.Contains(outputs, p.Prints) || !slices.Contains(sources, p.Reads) ||
			p.Language != "" && Load().languages[p.Language] == nil ||
			slices.ContainsFunc(p.Runs, func(r Run) bool { return !slices.Contains(passings, r.As) }) {
			t.Errorf("%s: an unknown prints, reads, language or as", name)
		}
	}
}

func TestMistakesInTheDataAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		`rule = [{ id = "a", program = "b" }]`:                             "unknown key",
		`rule = [{ id = "a" }, { id = "a" }]`:                              "used twice",
		`program = [{ names = "a b" }, { names = "b" }]`:                   "described twice",
		`rule = [{ id = "a", forms = [{ any = "-f" }] }]`:                  "names no program",
		`rule = [{ id = "a", forms = [{ programs = "b", call = {} }] }]`:   "no HTTP client",
		`rule = [{ id = "a", forms = [{ language = "b" }] }]`:              "no language",
		`rule = [{ id = "a", forms = [{ programs = "b", in = "lost" }] }]`: "no paths",
	} {
		_, err := load(fstest.MapFS{"data/a.toml": {Data: []byte(text)}})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func BenchmarkLoad(b *testing.B) {
	b.ReportAllocs()
	for b.Loop() {
		if _, err := load(data); err != nil {
			b.Fatal(err)
		}
	}
}
