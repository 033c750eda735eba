// Package audit keeps the append-only, hash-chained trail of who was where and
// how it ended, and verifies it. docs/audit.md describes the format.
package audit

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"strings"
	"time"
)

const formatVersion = 1

// Record is one line of the trail. It has no field for input, output, command text or file names.
type Record struct {
	// The log sets V, Seq, Time and Prev.
	V     int       `json:"v"`
	Seq   uint64    `json:"seq"`
	Time  time.Time `json:"time"`
	Event string    `json:"event"`

	User       string `json:"user,omitempty"`
	Role       string `json:"role,omitempty"`
	Key        string `json:"key,omitempty"`
	Remote     string `json:"remote,omitempty"`
	Workspace  string `json:"workspace,omitempty"`
	Connection string `json:"connection,omitempty"`
	Session    string `json:"session,omitempty"`
	Kind       string `json:"kind,omitempty"`
	Reason     string `json:"reason,omitempty"`
	Exit       *int   `json:"exit,omitempty"`
	Signal     string `json:"signal,omitempty"`
	Family     string `json:"family,omitempty"`
	Rule       string `json:"rule,omitempty"`
	// Request is the ID of a request for approval, and Approver who answered it.
	Request  string `json:"request,omitempty"`
	Approver string `json:"approver,omitempty"`
	// Source is the workspace that a fork was made of.
	Source string `json:"source,omitempty"`
	// Checkpoint is the ID of one that was added, removed or forked, or that can take an undo or a restore back.
	Checkpoint string `json:"checkpoint,omitempty"`
	// Credential is the name of one that a request used or wanted, Owner the user whose it is, and Host where the request went.
	Credential string `json:"credential,omitempty"`
	Owner      string `json:"owner,omitempty"`
	Host       string `json:"host,omitempty"`
	// Template is what a workspace was made from. Preview is the ID of one, and Port where it leads.
	Template string `json:"template,omitempty"`
	Preview  string `json:"preview,omitempty"`
	Port     int    `json:"port,omitempty"`
	// With names the users whom a preview invites, with commas between them.
	With string `json:"with,omitempty"`
	// By is who ordered a change or an end.
	By          string `json:"by,omitempty"`
	CommandHash string `json:"command_hash,omitempty"`
	// Count is the logins that an auth.refused stands for, the forwards that a
	// forward.close ends, the bytes that an audit.repair dropped, or a number of files or checkpoints.
	Count int64 `json:"count,omitempty"`
	// Through and ThroughHash name the last record that an audit.prune removed.
	Through     uint64 `json:"through,omitempty"`
	ThroughHash string `json:"through_hash,omitempty"`

	// Prev is the SHA-256 of the line before.
	Prev string `json:"prev"`
}

// Events that the log writes itself.
const (
	eventRepair = "audit.repair"
	eventPrune  = "audit.prune"
)

// genesis is the Prev of the first record.
const genesis = "0000000000000000000000000000000000000000000000000000000000000000"

// Each line ends in a checksum of what stands before it. The chain shows that a
// line was changed only once another follows; the checksum names the line
// itself, and covers the last one.
const (
	sumFormat = `,"sum":"%08x"}`
	sumLength = len(`,"sum":"00000000"}`)
)

// maxLine is far above any record. It bounds what a damaged file can make a reader hold.
const maxLine = 64 << 10

func encode(r Record) ([]byte, error) {
	line, err := json.Marshal(r)
	if err != nil {
		return nil, err
	}
	if len(line)+sumLength >= maxLine {
		return nil, fmt.Errorf("a record of %d bytes is too long", len(line))
	}
	line = line[:len(line)-1]
	return fmt.Appendf(line, sumFormat, crc32.ChecksumIEEE(line)), nil
}

func sumMatches(line []byte) bool {
	body := line[:max(0, len(line)-sumLength)]
	return bytes.Equal(line[len(body):], fmt.Appendf(nil, sumFormat, crc32.ChecksumIEEE(body)))
}

func hashOf(line []byte) string {
	sum := sha256.Sum256(line)
	return hex.EncodeToString(sum[:])
}

// pairing returns what a record opens or closes, or "" if it does neither.
func (r Record) pairing() (subject string, opens bool) {
	noun, verb, _ := strings.Cut(r.Event, ".")
	opens = verb == "open" || verb == "start"
	if !opens && verb != "close" && verb != "stop" {
		return "", false
	}
	switch noun {
	case "connection":
		return "connection " + r.Connection, opens
	case "session":
		return "session " + r.Session, opens
	case "forward":
		return "forward " + r.Connection + " " + r.Kind, opens
	case "workspace":
		return "workspace " + r.Workspace, opens
	}
	return "", false
}

// Closing returns the record that closes r, which opened a connection, session, forward or workspace.
func (r Record) Closing(reason string) Record {
	c := Record{
		Event: strings.NewReplacer(".open", ".close", ".start", ".stop").Replace(r.Event), Reason: reason,
		Workspace: r.Workspace, Connection: r.Connection, Session: r.Session, Kind: r.Kind,
	}
	if c.Event != "workspace.stop" { // a workspace is not its first user's
		c.User, c.Role, c.Key, c.Remote = r.User, r.Role, r.Key, r.Remote
	}
	return c
}
