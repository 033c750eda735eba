package audit

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"
)

// No file keeps a daemon from recording, and what verified before does so afterwards.
func FuzzReader(f *testing.F) {
	released, err := os.ReadFile("testdata/v1/audit.jsonl")
	if err != nil {
		f.Fatal(err)
	}
	lines := bytes.SplitAfterN(released, []byte("\n"), 4)
	f.Add(bytes.Join(lines[:3], nil))
	f.Add(lines[0][:40])
	f.Fuzz(func(t *testing.T, data []byte) {
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, currentFile), data, 0o600); err != nil {
			t.Fatal(err)
		}
		_ = Read(t.Context(), dir, false, func(line []byte) error {
			if len(line) > maxLine {
				t.Errorf("a line of %d bytes", len(line))
			}
			return nil
		})
		_, damage := Verify(t.Context(), dir, "")
		log, err := Open(dir, Options{})
		if err != nil { // only a record of a later format may do that
			if !bytes.Contains([]byte(err.Error()), []byte("newer berth")) {
				t.Fatal(err)
			}
			return
		}
		if err := log.Append(Record{Event: "server.start"}, Urgent); err != nil {
			t.Error(err)
		}
		if err := log.Close(); err != nil {
			t.Error(err)
		}
		if _, err := Verify(t.Context(), dir, ""); damage == nil && err != nil {
			t.Errorf("it verified until a record was added: %v", err)
		}
	})
}
