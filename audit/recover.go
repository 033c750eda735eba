package audit

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
)

// recover finds the end of the chain and what is still open. It returns the
// length of a torn last line that it has dropped. Other damage is left for
// Verify to find: it must not keep people from logging in.
func (l *Log) recover() (dropped int64, err error) {
	var start checkpoint
	if data, err := os.ReadFile(filepath.Join(l.dir, checkpointFile)); err == nil && json.Unmarshal(data, &start) == nil {
		l.seq, l.head = start.Seq, start.Head
		for _, r := range start.Open {
			l.pair(r)
		}
	}
	files, err := rotatedFiles(l.dir)
	if err != nil {
		return 0, err
	}
	for _, file := range files {
		if file.last > l.seq {
			if err := eachLine(file.path, l.replay); err != nil {
				return 0, err
			}
		}
	}

	file, err := os.OpenFile(filepath.Join(l.dir, currentFile), os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	r := newLineReader(file)
	if err := r.each(l.replay); err != nil || r.unfinished == 0 {
		return 0, err
	}
	if sumMatches(r.partial) { // only the newline is missing
		if _, err := file.WriteString("\n"); err != nil {
			return 0, err
		}
		return 0, l.replay(r.partial)
	}
	return r.unfinished, file.Truncate(r.offset)
}

func (l *Log) replay(line []byte) error {
	var r Record
	if json.Unmarshal(line, &r) == nil && r.Seq > l.seq {
		if r.V > formatVersion && sumMatches(line) {
			return fmt.Errorf("the audit trail has format version %d, which needs a newer berth", r.V)
		}
		l.seq, l.head = r.Seq, hashOf(line)
		l.pair(r)
	}
	return nil
}
