package workspace

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/berth-ssh/berth/internal/checkpoint"
	"github.com/berth-ssh/berth/internal/config"
	"github.com/berth-ssh/berth/internal/console"
	"github.com/berth-ssh/berth/internal/journal"
	"github.com/berth-ssh/berth/internal/judge"
	"github.com/berth-ssh/berth/internal/problem"
	"github.com/berth-ssh/berth/internal/registry"
)

// ParseSince reads a time, or how long ago it was. "" is the zero time.
func ParseSince(text string) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	if ago, err := config.ParseDuration(text); err == nil {
		return time.Now().Add(-ago), nil
	}
	for _, layout := range []string{time.RFC3339, time.DateTime, "2006-01-02T15:04:05", "2006-01-02 15:04", "2006-01-02T15:04", time.DateOnly} {
		if at, err := time.Parse(layout, text); err == nil {
			return at, nil
		}
	}
	return time.Time{}, fmt.Errorf("%.40q is no time; use a duration such as 12h, a date in UTC such as 2026-01-31, or 2026-01-31T09:00:00+01:00", text)
}

// journalOf returns the journal of the caller's workspace, or nil if that has not been made yet.
func (c *Caller) journalOf() (*journal.Journal, error) {
	if _, err := c.User(); err != nil {
		return nil, err
	}
	switch name := c.Workspace(); {
	case name == "":
		return nil, errNoWorkspace
	case !c.core.Config().Workspace(name).Journal:
		return nil, errors.New(journalIsOff(name))
	}
	if w := c.core.lifecycle.Find(c.Workspace()); w != nil {
		return w.Journal, nil
	}
	return nil, nil
}

// History returns the journal's last entries that match, with one for each command or task that still runs. The cursor is for a later Query.After.
func (c *Caller) History(q journal.Query) ([]journal.Entry, journal.Cursor, error) {
	j, err := c.journalOf()
	if j == nil {
		return nil, journal.Cursor{}, err
	}
	running := c.runningCommands(q) // first, so that one which ends now is found in the journal
	entries, cursor, err := j.Latest(q)
	if err != nil {
		return nil, cursor, problem.Fault(c.core.log, "read the journal", c.Workspace(), err)
	}
	for _, entry := range running {
		if !slices.ContainsFunc(entries, func(e journal.Entry) bool { return e.Session == entry.Session && e.Time.Equal(entry.Time) }) {
			entries = append(entries, entry)
		}
	}
	slices.SortStableFunc(entries, func(a, b journal.Entry) int { return a.Time.Compare(b.Time) })
	return entries[max(0, len(entries)-q.Limit):], cursor, nil
}

func (c *Caller) runningCommands(q journal.Query) (entries []journal.Entry) {
	for _, e := range c.core.registry.Live() {
		if e.Workspace != c.Workspace() || e.Diary == nil {
			continue
		}
		running := e.Diary.Begun()
		if e.Running() == nil && !e.Diary.Interactive {
			running = append(running, e.Diary.Entry)
		}
		for _, entry := range running {
			entry.Reason, entry.DurationMS = "running", time.Since(entry.Time).Milliseconds()
			if q.Matches(entry) {
				entries = append(entries, entry)
			}
		}
	}
	return entries
}

// Digest returns the recent commands that are new to the caller, in a few lines.
func (c *Caller) Digest() (string, error) {
	j, err := c.journalOf()
	if j == nil {
		return "", err
	}
	digest, err := j.Digest(c.Name())
	if err != nil {
		return "", problem.Fault(c.core.log, "read the journal", c.Workspace(), err)
	}
	return digest, nil
}

// Recording writes a terminal's recording. It looks in each workspace that the caller reaches.
func (c *Caller) Recording(id string, to io.Writer) error {
	if _, err := c.User(); err != nil {
		return err
	}
	id = strings.ToLower(id)
	for _, w := range c.core.lifecycle.List() {
		if j, _ := c.At(w.Name).journalOf(); j != nil {
			if !j.HasRecording(id) {
				continue
			}
			if err := c.joinRecording(w.Name, id); err != nil {
				return err
			}
			if err := j.Recording(id, to); !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
	}
	return fmt.Errorf("there is no recording %.40q in the journals of your workspaces; make one with `berth open --record`", id)
}

// joinRecording records the reading of a terminal. Of one that berth has forgotten, it records every reading.
func (c *Caller) joinRecording(workspace, id string) error {
	if e, _ := c.core.registry.Find(id); e != nil {
		return e.Join(c.Principal, registry.Read)
	}
	return c.core.registry.RecordAccess(c.Principal, workspace, id, registry.Read)
}

// commandsOf returns a line for each of the first few authors whose command is in the journal. An author stands for one command.
func (c *Caller) commandsOf(authors []checkpoint.Author) (lines []string) {
	const most, longest = 5, 200
	for _, a := range authors[:min(len(authors), most)] {
		if a.Began.IsZero() {
			continue
		}
		entries, _, _ := c.History(journal.Query{User: cmp.Or(a.Program, a.User), Since: a.Began, Limit: reportEntries}) // the journal may be off
		at := slices.IndexFunc(entries, func(e journal.Entry) bool {
			// What an agent's program writes between its commands has no entry.
			return e.Session == a.Session && e.Program == a.Program && !judge.WasRefused(e) && (a.Program == "" || e.Time.Equal(a.Began))
		})
		if at < 0 {
			continue
		}
		line := fmt.Sprintf("command: %.*s", longest, console.Printable(entries[at].Command))
		if exit := entries[at].Exit; exit != nil {
			line += fmt.Sprintf(" (exit %d)", *exit)
		}
		lines = append(lines, line)
	}
	if len(lines) > 0 && len(authors) > most {
		lines = append(lines, "and later ones; see `berth history`")
	}
	return lines
}
