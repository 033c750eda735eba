package audit

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
)

// Report describes a trail that verified.
type Report struct {
	Records uint64 `json:"records"`
	// First is above 1 when old files were pruned.
	First uint64 `json:"first"`
	Last  uint64 `json:"last"`
	// Head is the SHA-256 of the last line. Kept elsewhere, it later shows a cut or rewritten trail.
	Head string `json:"head"`
	// Torn says that the trail ends in part of a line, which the next Open repairs.
	Torn bool `json:"torn,omitempty"`
}

// DamageError names the first record that does not verify.
type DamageError struct {
	// Seq is the record that should stand at this place.
	Seq     uint64 `json:"seq"`
	File    string `json:"file"`
	Line    int    `json:"line"`
	Problem string `json:"problem"`
}

func (e *DamageError) Error() string {
	return fmt.Sprintf("record %d (%s, line %d) %s", e.Seq, e.File, e.Line, e.Problem)
}

// link is the part of a record that the chain is made of.
type link struct {
	V           int    `json:"v"`
	Seq         uint64 `json:"seq"`
	Event       string `json:"event"`
	Prev        string `json:"prev"`
	Through     uint64 `json:"through"`
	ThroughHash string `json:"through_hash"`
}

type verifier struct {
	report Report
	// gap is the damage to report unless a prune record accounts for the trail's start at firstPrev.
	gap       *DamageError
	firstPrev string
	// head is the hash to look for, or "" once it has been found.
	head string
	at   DamageError
}

// Verify checks the whole trail in dir. If head is not empty, it is the Head of
// an earlier Report, and the trail must still hold that record. Damage comes
// back as a *DamageError.
func Verify(ctx context.Context, dir, head string) (Report, error) {
	v := verifier{head: strings.ToLower(head), report: Report{Head: genesis}}
	err := walk(ctx, dir, false, func(r *lineReader, current bool) error {
		v.at.File, v.at.Line = filepath.Base(r.file.Name()), 0
		err := r.each(func(line []byte) error {
			v.at.Line = r.number
			if problem := v.check(line); problem != "" {
				return v.damage(problem)
			}
			return ctx.Err()
		})
		v.at.Line++
		v.report.Torn = r.unfinished > 0
		if err == nil && v.report.Torn && !current {
			return v.damage("is cut short")
		}
		return err
	})
	switch {
	case err != nil:
		return Report{}, err
	case v.gap != nil:
		return Report{}, v.gap
	case v.report.Records == 0:
		return Report{}, v.damage("is missing: the trail is empty")
	case v.head != "":
		return Report{}, v.damage("is missing: no record has the given head, so the tail was cut or the trail rewritten")
	}
	return v.report, nil
}

func (v *verifier) damage(problem string) *DamageError {
	return &DamageError{Seq: v.report.Last + 1, File: v.at.File, Line: v.at.Line, Problem: problem}
}

// check takes the next line and returns what is wrong with it, if anything.
func (v *verifier) check(line []byte) (problem string) {
	var l link
	if json.Unmarshal(line, &l) != nil {
		return "is not a record"
	}
	if l.V > formatVersion {
		return fmt.Sprintf("has format version %d, which needs a newer berth", l.V)
	}
	if !sumMatches(line) {
		return "was edited: its checksum is wrong"
	}
	if v.report.Records == 0 {
		v.report.First = l.Seq
		if l.Seq > 1 {
			v.gap = v.damage(fmt.Sprintf("is missing: the trail starts at record %d, and no prune accounts for that", l.Seq))
			v.report.Last, v.report.Head, v.firstPrev = l.Seq-1, l.Prev, l.Prev
		}
	}
	if l.Seq < v.report.First {
		v.report.Last = l.Seq - 1
		return "was moved: later records stand before it"
	}
	if l.Seq != v.report.Last+1 {
		return fmt.Sprintf("was removed or moved: record %d stands in its place", l.Seq)
	}
	if l.Prev != v.report.Head {
		return "does not follow from the record before it: one of the two was rewritten"
	}
	if l.Event == eventPrune && l.Through+1 == v.report.First && l.ThroughHash == v.firstPrev {
		v.gap = nil
	}
	v.report.Records++
	v.report.Last, v.report.Head = l.Seq, hashOf(line)
	if v.head == v.report.Head || v.head == l.Prev {
		v.head = ""
	}
	return ""
}
