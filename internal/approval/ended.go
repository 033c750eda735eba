package approval

import "slices"

// maxEnded is how many ended requests the inbox can explain to someone whose answer comes too late.
const maxEnded = 1024

// noteEnd is called with in.mu held.
func (in *Inbox) noteEnd(r Request, answer Answer) {
	brief := Request{ID: r.ID, Kind: r.Kind, Workspace: r.Workspace, User: r.User}
	in.ended = append(in.ended[max(0, len(in.ended)-maxEnded+1):], EndedError{brief, answer})
}

// Find returns an open request. Its error is an *EndedError, or else ErrUnknown.
func (in *Inbox) Find(id string) (Record, error) {
	in.expire()
	in.mu.Lock()
	defer in.mu.Unlock()
	in.awaitUnclaimed(func(e *entry) bool { return e.ID == id })
	if i := slices.IndexFunc(in.entries, func(e *entry) bool { return e.ID == id }); i >= 0 {
		r := in.entries[i].Record
		if r.Approver != "" {
			return Record{}, &EndedError{r.Request, r.kept()}
		}
		return r, nil
	}
	if i := slices.IndexFunc(in.ended, func(e EndedError) bool { return e.ID == id }); i >= 0 {
		return Record{}, new(in.ended[i])
	}
	return Record{}, ErrUnknown
}
