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

	"github.com/berth-ssh/berth/internal/config"
	"github.com/berth-ssh/berth/internal/identity"
	"github.com/berth-ssh/berth/internal/journal"
	"github.com/berth-ssh/berth/internal/names"
)

// ParseSince reads a time, or how long ago it was. "" is the zero time.
func ParseSince(text string) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	if ago, err := config.ParseDuration(text); err == nil {
		return time.Now().Add(-ago), nil
	}
	for _, layout := range []string{time.RFC3339, time.DateTime, "2006-01-02T15:04:05", "2006-01-02 15:04", time.DateOnly} {
		if at, err := time.Parse(layout, text); err == nil {
			return at, nil
		}
	}
	return time.Time{}, fmt.Errorf("%.40q is no time; use a duration such as 12h, a date in UTC such as 2026-01-31, or 2026-01-31T09:00:00+01:00", text)
}

// journalOf returns the caller's workspace, or nil if that has not been made yet.
func (c *Caller) journalOf() (*workspace, error) {
	if _, err := c.user(); err != nil {
		return nil, err
	}
	switch {
	case c.workspace == "":
		return nil, errors.New("say which workspace, with --workspace NAME")
	case !c.core.Config().Workspace(c.workspace).Journal:
		return nil, errors.New(journalIsOff(c.workspace))
	}
	c.core.mu.Lock()
	defer c.core.mu.Unlock()
	if w := c.core.workspaces[c.workspace]; w != nil && w.made {
		return w, nil
	}
	return nil, nil
}

// History returns the journal's entries, and one for each command or task that still runs. user may be "" or name a program.
func (c *Caller) History(user string, since time.Time) ([]journal.Entry, error) {
	w, err := c.journalOf()
	if w == nil {
		return nil, err
	}
	if name, err := names.Parse(user); err == nil {
		user = name
	}
	var running []journal.Entry
	for _, e := range c.core.tracked() {
		if d := e.diary; e.workspace == w && d != nil && !d.Interactive && e.Running() == nil && cmp.Or(user, e.User) == e.User && !d.Entry.Time.Before(since) {
			entry := d.Entry
			entry.Reason, entry.DurationMS = "running", time.Since(entry.Time).Milliseconds()
			running = append(running, entry)
		}
	}
	entries, err := w.journal.Entries(user, since)
	if err != nil {
		return nil, c.core.fault("read the journal", w.name, err)
	}
	for _, entry := range running {
		if !slices.ContainsFunc(entries, func(e journal.Entry) bool { return e.Session == entry.Session && e.Source == entry.Source }) {
			entries = append(entries, entry)
		}
	}
	slices.SortStableFunc(entries, func(a, b journal.Entry) int { return a.Time.Compare(b.Time) })
	return entries, nil
}

// Digest returns the recent commands that are new to the caller, in a few lines.
func (c *Caller) Digest() (string, error) {
	w, err := c.journalOf()
	if w == nil {
		return "", err
	}
	digest, err := w.journal.Digest(c.name)
	if err != nil {
		return "", c.core.fault("read the journal", w.name, err)
	}
	return digest, nil
}

// Recording writes a terminal's recording. It looks in each workspace that the caller reaches.
func (c *Caller) Recording(id string, to io.Writer) error {
	rows, err := c.Workspaces()
	for _, row := range rows {
		if w, _ := c.At(row.Name).journalOf(); w != nil {
			if err := w.journal.Recording(strings.ToLower(id), to); !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
	}
	return cmp.Or(err, fmt.Errorf("there is no recording %.40q in the journals of your workspaces; make one with `berth open --record`", id))
}

// JournalHint says how to turn the journal on, if it is off wherever a new agent may work.
func (c *Caller) JournalHint(agent identity.User) string {
	cfg := c.core.Config()
	for _, pattern := range append(slices.Clone(agent.Workspaces), "*")[:max(1, len(agent.Workspaces))] {
		if !cfg.Workspace(pattern).Journal {
			return fmt.Sprintf("the journal is off, so nothing keeps what %s runs; for `berth history`, "+
				"set `journal = true` under [defaults] or [workspaces.%q], and reload", agent.Name, pattern)
		}
	}
	return ""
}
