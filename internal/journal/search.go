package journal

import (
	"cmp"
	"math"
	"slices"
	"time"
)

// Entries returns the commands that began at or after since, oldest first.
// user is a user's or an agent program's name, or "" for everyone.
func (j *Journal) Entries(user string, since time.Time) ([]Entry, error) {
	return j.Latest(user, since, math.MaxInt)
}

// Latest returns the last limit entries of those that Entries would return, oldest first.
//
// An entry is added when its command ends, and clocks jump, so a new entry may be in any block.
// Latest reads the block with the newest entry first, and stops when no other could change the result.
func (j *Journal) Latest(user string, since time.Time, limit int) ([]Entry, error) {
	blocks, err := j.blocks()
	if err != nil || limit <= 0 {
		return nil, err
	}
	var candidates []rank
	for i, b := range blocks {
		if newest, ok := b.Newest[user]; ok && !newest.Before(since) {
			candidates = append(candidates, rank{newest, i})
		}
	}
	slices.SortFunc(candidates, rank.compare)

	found, count := make([][]Entry, len(blocks)), 0
	for _, next := range slices.Backward(candidates) {
		if count >= limit && countAfter(found, next) >= limit {
			break
		}
		entries, err := j.readBlock(blocks[next.block])
		if err != nil {
			return nil, err
		}
		found[next.block] = slices.DeleteFunc(entries, func(e Entry) bool {
			return !slices.Contains(e.names(), user) || e.Time.Before(since)
		})
		count += len(found[next.block])
	}
	entries := slices.Concat(found...)
	slices.SortStableFunc(entries, byTime)
	return entries[max(0, len(entries)-limit):], nil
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
