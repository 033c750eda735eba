package journal

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/berth-ssh/berth/internal/names"
)

// Query picks entries. Its zero fields pick all, but for Limit.
type Query struct {
	// User is a user's or an agent program's name.
	User string
	// Since and Until are the first and the last moment at which a command began.
	Since, Until time.Time
	// Text is in the command, in any letter case.
	Text   string
	Failed bool
	// After passes over what had been added by then.
	After Cursor
	Limit int
}

// Matches does not look at After and Limit.
func (q Query) Matches(e Entry) bool {
	return slices.ContainsFunc(names.Sought(q.User), func(user string) bool { return slices.Contains(e.names(), user) }) &&
		!e.Time.Before(q.Since) && (q.Until.IsZero() || !e.Time.After(q.Until)) &&
		(!q.Failed || e.Failed()) && strings.Contains(strings.ToLower(e.Command), strings.ToLower(q.Text))
}

// newestIn returns a time that no match in the block is after. ok is false if it can have none.
func (q Query) newestIn(b block) (newest time.Time, ok bool) {
	for _, user := range names.Sought(q.User) {
		if at, has := b.Newest[user]; has && !at.Before(q.Since) && !at.Before(newest) {
			newest, ok = at, true
		}
	}
	return newest, ok && (q.Until.IsZero() || !b.Oldest.After(q.Until)) && q.After.at.compare(position{b.Segment, b.End}) < 0
}

// Cursor is the end of a journal at some moment. The zero value is its start.
type Cursor struct{ at position }

func (c Cursor) String() string { return fmt.Sprintf("%d-%d", c.at.Segment, c.at.Offset) }

// ParseCursor reads what String has written.
func ParseCursor(text string) (c Cursor, err error) {
	if _, err := fmt.Sscanf(text, "%d-%d", &c.at.Segment, &c.at.Offset); err != nil || c.String() != text {
		return Cursor{}, errors.New("it is no cursor of an earlier answer")
	}
	return c, nil
}

// end returns where the next entry will be added, or a place before that. It reads no entry and no index.
func (j *Journal) end() (Cursor, error) {
	j.adding.Lock() // so that it is not within a line
	defer j.adding.Unlock()
	segments, err := j.segments()
	if len(segments) == 0 {
		return Cursor{}, err
	}
	newest := segments[len(segments)-1]
	file, err := openLines(j.segmentPath(newest))
	if err != nil {
		return Cursor{}, err
	}
	return Cursor{position{newest, file.size}}, file.Close()
}

// Latest returns the last entries that match, oldest first. With the cursor as After, a later call finds all that this one could not.
//
// An entry is added when its command ends, and clocks jump, so a new entry may be in any block.
// Latest reads the block with the newest entry first, and stops when no other could change the result.
func (j *Journal) Latest(q Query) ([]Entry, Cursor, error) {
	end, err := j.end()
	if err != nil || q.Limit <= 0 || end == q.After {
		return nil, end, err
	}
	blocks, err := j.blocks()
	if err != nil {
		return nil, end, err
	}
	var candidates []rank
	for i, b := range blocks {
		if newest, ok := q.newestIn(b); ok {
			candidates = append(candidates, rank{newest, i})
		}
	}
	slices.SortFunc(candidates, rank.compare)

	found, count := make([][]Entry, len(blocks)), 0
	for _, next := range slices.Backward(candidates) {
		if count >= q.Limit && countAfter(found, next) >= q.Limit {
			break
		}
		entries, err := j.readBlock(blocks[next.block].between(q.After.at, end.at))
		if err != nil {
			return nil, end, err
		}
		found[next.block] = slices.DeleteFunc(entries, func(e Entry) bool { return !q.Matches(e) })
		count += len(found[next.block])
	}
	entries := slices.Concat(found...)
	slices.SortStableFunc(entries, byTime)
	return entries[max(0, len(entries)-q.Limit):], end, nil
}

// A rank is an entry's place in a result: by time, and at equal times by the order of adding.
type rank struct {
	time  time.Time
	block int
}

func (a rank) compare(b rank) int { return cmp.Or(a.time.Compare(b.time), a.block-b.block) }

// countAfter counts the entries that rank after r, among those found in each block.
func countAfter(found [][]Entry, r rank) (count int) {
	for block, entries := range found {
		for _, e := range entries {
			if r.compare(rank{e.Time, block}) < 0 {
				count++
			}
		}
	}
	return count
}

func byTime(a, b Entry) int { return a.Time.Compare(b.Time) }
