// Package checkpoint keeps earlier states of a workspace's files, with who changed them, and brings them back.
//
// A Store holds one workspace's checkpoints. While the workspace runs, a Live adds to them. The store also has a head:
// the files as they were last seen. The head becomes a checkpoint only when an agent changes something, or someone asks.
package checkpoint

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/berth-ssh/berth/internal/checkpoint/internal/files"
	"github.com/berth-ssh/berth/internal/checkpoint/internal/object"
)

// Errors that callers tell apart.
var (
	// ErrFull is for a checkpoint that does not fit in Settings.Space, beside those that must stay.
	ErrFull = object.ErrFull
	// ErrDamaged is for a stored object that is missing, or is not what it should be.
	ErrDamaged = object.ErrDamaged
	// ErrClosed is for a store whose workspace has been deleted.
	ErrClosed = errors.New("the workspace was deleted")
)

// RequestError says what is wrong with a request, and what to do. It is for the user.
type RequestError struct{ Message string }

func (e *RequestError) Error() string { return e.Message }

func refuse(format string, args ...any) error { return &RequestError{fmt.Sprintf(format, args...)} }

// Tree is the files of a running workspace.
type Tree = files.Tree

// Inode identifies a file.
type Inode = files.Inode

// Settings are a workspace's, at the moment of a call.
type Settings struct {
	Keep  time.Duration
	Space int64
	// Exclude has patterns for paths that are left out, besides the well-known ones.
	Exclude []string
}

// The causes of a checkpoint. Each but Manual has a counterpart for the state before it.
const (
	Manual  = "manual"
	Command = "command"
	Undo    = "undo"
	Restore = "restore"

	before = "before-"
)

// Checkpoint is a row of `berth checkpoint list`.
type Checkpoint struct {
	ID   string    `json:"id"`
	Name string    `json:"name"`
	Time time.Time `json:"time"`
	User string    `json:"user"`
	// Program is the agent's program that worked within User's session.
	Program string `json:"program,omitempty"`
	Session string `json:"session"`
	Cause   string `json:"cause"`
	// Files is how many changed since the checkpoint before.
	Files int `json:"files"`
}

// Author is someone who may have changed files. The zero value is a person of whom nothing is known.
type Author struct {
	User    string `json:"user,omitempty"`
	Program string `json:"program,omitempty"`
	Session string `json:"session,omitempty"`
	Agent   bool   `json:"agent,omitempty"`
	// Began tells an agent's commands in one session apart.
	Began time.Time `json:"began,omitzero"`
}

func (a Author) sameSession(other Author) bool {
	return a.User == other.User && a.Program == other.Program && a.Session == other.Session
}

func (a Author) sameCommand(other Author) bool {
	return a.sameSession(other) && a.Began.Equal(other.Began)
}

// point is a checkpoint as it is stored. The changes between a point and the one before it are a step.
type point struct {
	Checkpoint
	Root object.ID `json:"root"`
	// Since is when the files came to be as they are in it.
	Since time.Time `json:"since"`
	// Exclude is as the settings had it.
	Exclude []string `json:"exclude,omitempty"`
	// Authors made its step. With none, people did.
	Authors []Author `json:"authors,omitempty"`
	// StateRemoved says that its step removed some of the agents' own state, and that no agent's program did that.
	StateRemoved bool `json:"state_removed,omitempty"`
	// AgentsOwn says that an agent asked for it.
	AgentsOwn bool `json:"agents_own,omitempty"`
	// Undone is when its step was taken back, if it has been.
	Undone time.Time `json:"undone,omitzero"`
	// Protected stays for Settings.Keep however full the space is. Pinned stays until someone removes it.
	Protected bool `json:"protected,omitempty"`
	Pinned    bool `json:"pinned,omitempty"`
}

func (p point) row() Checkpoint {
	p.Time = p.Time.UTC()
	return p.Checkpoint
}

func (p point) byAgent() bool {
	return slices.ContainsFunc(p.Authors, func(a Author) bool { return a.Agent })
}

// index finds a checkpoint by its ID or its name, in any letter case.
func index(points []point, name string) (int, error) {
	i := slices.IndexFunc(points, func(p point) bool {
		return name != "" && (strings.EqualFold(p.ID, name) || strings.EqualFold(p.Name, name))
	})
	if i < 0 {
		return i, refuse("there is no checkpoint %.70q; it may have expired, so see `berth checkpoint list`", name)
	}
	return i, nil
}

// unchangedSince reports whether the files have been as the head has them since a time, and no checkpoint has them so.
func (h history) unchangedSince(at time.Time) bool {
	return !at.IsZero() && h.head.Ahead && !h.head.Root.IsZero() && !h.head.Since.After(at)
}

// indexAt finds the checkpoint that has the files as they were at a time, as far as any does. It is -1 if all are later.
func indexAt(points []point, at time.Time) int {
	for i, p := range slices.Backward(points) {
		if !p.Since.After(at) {
			return i
		}
	}
	return -1
}
