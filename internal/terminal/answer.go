package terminal

import "github.com/berth-ssh/berth/internal/screen"

// Answer returns what a terminal would type for the queries in latest, which is the output that was appended last.
func (l *Log) Answer(latest []byte, queries []screen.Query) (keys []byte) {
	var model *screen.Screen
	var fed int
	for _, query := range queries {
		keys = append(keys, query.Answer(func() *screen.Screen {
			if model == nil {
				s := l.currentSnapshot()
				// The checkpoint may lie within latest. The screen is then as of that.
				later := min(len(latest), len(s.backlog))
				s.backlog, fed = s.backlog[:len(s.backlog)-later], len(latest)-later
				model = s.model()
			}
			if query.End > fed {
				model.Feed(latest[fed:query.End])
				fed = query.End
			}
			return model
		})...)
	}
	return keys
}
