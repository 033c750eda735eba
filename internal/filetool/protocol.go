// Package filetool reads, writes, edits, lists and searches a workspace's files for a model or a program.
//
// Serve runs inside the sandbox as the workspace's user, once for each request. The daemon talks to it with Send and Receive.
// A container outlives its daemon, so the two may be of different releases: fields can be added, and none may change its meaning.
package filetool

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http/httputil"
	"time"
)

// The operations. Get and Put move any bytes as they are, and the others are for text.
const (
	Read   = "read"
	Write  = "write"
	Edit   = "edit"
	List   = "list"
	Search = "search"
	Get    = "get"
	Put    = "put"
)

const (
	// maxImage comes to 5 MB in base64, the most that models take.
	maxImage = 3_750_000
	// maxEdited bounds a file that is held in memory.
	maxEdited = 32 << 20
	// maxPattern bounds a regular expression or a glob.
	maxPattern = 4 << 10
	maxEntries = 500
	maxMatches = 100
	// maxExcerpt is how much of its line a match shows.
	maxExcerpt = 300
	// patience ends a listing or a search in time for a client that gives up after a minute.
	patience = 20 * time.Second
	// maxAnswer has room for an image, or for text that is all escapes.
	maxAnswer = 8 << 20
)

// Request is one operation on a path, which is relative to the directory that Serve starts in.
type Request struct {
	Op   string `json:"op"`
	Path string `json:"path"`
	// MaxBytes bounds the text of a page, a listing or a search.
	MaxBytes int `json:"max_bytes,omitempty"`

	// A page has up to Limit lines from line Offset on, which counts from 1. It leaves out the first Column bytes of that line.
	Offset int `json:"offset,omitempty"`
	Limit  int `json:"limit,omitempty"`
	Column int `json:"column,omitempty"`

	Old string `json:"old,omitempty"`
	New string `json:"new,omitempty"`
	All bool   `json:"all,omitempty"`

	Glob    string `json:"glob,omitempty"`
	Pattern string `json:"pattern,omitempty"`

	// The core sets these. Confined keeps the path within the directory that Serve starts in.
	Confined bool `json:"confined,omitempty"`
	// Secrets are bytes, since JSON would change a string that is not UTF-8.
	Secrets map[string][]byte `json:"secrets,omitempty"`
}

// Changes reports whether the request would change a file.
func (r Request) Changes() bool { return r.Op == Write || r.Op == Edit || r.Op == Put }

// Answer is what came of a request. Secrets are redacted in all of it.
type Answer struct {
	Error *Error `json:"error,omitempty"`
	// Remark is for the user, and More says that the answer stopped at a limit.
	Remark string `json:"remark,omitempty"`
	More   bool   `json:"more,omitempty"`
	// Size is the file's, after any change.
	Size    int64 `json:"size"`
	Created bool  `json:"created,omitempty"`

	Text string `json:"text,omitempty"`
	// NextOffset and NextColumn are where the next page begins.
	NextOffset int `json:"next_offset,omitempty"`
	NextColumn int `json:"next_column,omitempty"`

	Image     []byte `json:"image,omitempty"`
	ImageType string `json:"image_type,omitempty"`

	Replaced int     `json:"replaced,omitempty"`
	Entries  []Entry `json:"entries,omitempty"`
	Matches  []Match `json:"matches,omitempty"`
}

// Entry is a row of a listing.
type Entry struct {
	Path string `json:"path"`
	// Type is "file", "directory", "link" or "special".
	Type   string `json:"type"`
	Size   int64  `json:"size,omitempty"`
	Target string `json:"target,omitempty"`
}

// Match is a line that a search has found.
type Match struct {
	Path string `json:"path"`
	Line int    `json:"line"`
	Text string `json:"text"`
}

// The reasons of an Error.
const (
	NotFound = "not-found"
	Refused  = "refused"
	Invalid  = "invalid"
	Failed   = "failed"
)

// Error is a request that could not be met, with a sentence for its user.
type Error struct {
	Reason  string `json:"reason"`
	Message string `json:"message"`
}

func (e *Error) Error() string { return e.Message }

func errorf(reason, format string, args ...any) *Error {
	return &Error{reason, fmt.Sprintf(format, args...)}
}

// Send writes a request, and the content of a Write or a Put. That goes in chunks, so that Serve can tell its end from a cut.
func Send(w io.Writer, request Request, content io.Reader) error {
	if err := encode(w, request); err != nil || content == nil {
		return err
	}
	chunks := httputil.NewChunkedWriter(w)
	if _, err := io.Copy(chunks, content); err != nil {
		return err
	}
	return chunks.Close()
}

// Receive reads the answer. After that of a Get, the file's content follows.
func Receive(r io.Reader) (answer Answer, content io.Reader, err error) {
	decoder := json.NewDecoder(io.LimitReader(r, maxAnswer))
	err = decoder.Decode(&answer)
	return answer, io.MultiReader(decoder.Buffered(), r), err
}

// encode adds no newline, since content may follow.
func encode(w io.Writer, message any) error {
	data, err := json.Marshal(message)
	if err == nil {
		_, err = w.Write(data)
	}
	return err
}
