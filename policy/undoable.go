package policy

import (
	"path"
	"slices"
	"strings"

	"github.com/berth-ssh/berth/policy/internal/judge"
	"github.com/berth-ssh/berth/policy/internal/rules"
	"github.com/berth-ssh/berth/policy/internal/shell"
)

// maxReach bounds [Ruling.Reach]. A request that names more is taken to reach everything.
const maxReach = 1024

// AllowsUndoable reports whether a [Decision] that is Undoable needs no approval, once a copy of what it reaches has been made.
func (p *Policy) AllowsUndoable() bool { return p != nil && p.undoable == Allow }

// undoableReach returns [Ruling.Reach], or nil if anything but harm within the workspace asks.
func undoableReach(objections []objection, report *judge.Report) (reach []string) {
	for _, o := range objections {
		if o.verdict == Allow {
			continue
		}
		if !o.Inside && !o.Undoable || o.Lasting || o.Command == judge.None || report.Commands[o.Command].Remote {
			return nil
		}
		reach = append(reach, reachOf(report.Commands[o.Command], o.Targeted)...)
	}
	slices.Sort(reach)
	reach = slices.Compact(reach)
	if len(reach) == 0 || len(reach) > maxReach {
		return []string{"/"}
	}
	return reach
}

// staysWithin reports whether the text of each path is in the workspace or in scratch space, or stands for one that is not known.
func staysWithin(reach []string) bool {
	return reach != nil && !slices.ContainsFunc(reach, func(target string) bool {
		target = path.Clean(target)
		return target != "/" && !slices.ContainsFunc([]string{rules.Home, "/tmp", "/var/tmp"}, func(dir string) bool {
			return strings.HasPrefix(target+"/", dir+"/")
		})
	})
}

// reachOf takes each word for a path. Unless the command harms only its targets, it can reach everything, as git does through a worktree or GIT_DIR.
func reachOf(c judge.Command, targeted bool) (reach []string) {
	if !targeted {
		reach = []string{"/", pathOf(c.Dir, ".")}
	}
	options := true
	for _, word := range c.Args[1:] {
		options = options && word != "--"
		if options && strings.HasPrefix(word, "-") && shell.Known(word) {
			_, word, _ = strings.Cut(word, "=")
		}
		if word != "" {
			reach = append(reach, pathOf(c.Dir, word))
		}
	}
	return reach
}

// pathOf leaves .. in place, since a link before it changes what it means. For a wildcard it returns the directory above.
func pathOf(dir, word string) string {
	if !strings.HasPrefix(word, "/") {
		word = dir + "/" + word
	}
	if !shell.Faithful(word) || !strings.HasPrefix(word, "/") {
		return "/"
	}
	if wild := strings.IndexAny(word, "*?["); wild >= 0 {
		if strings.Contains(word[wild:], "/") { // it may pass through any link that it matches
			return "/"
		}
		return word[:strings.LastIndexByte(word[:wild], '/')+1]
	}
	return word
}
