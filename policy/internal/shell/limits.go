package shell

import "errors"

const (
	// MaxText is the longest text that is judged. Linux takes no longer
	// argument (MAX_ARG_STRLEN), so `sh -c` could not be given more.
	MaxText = 131071
	// maxDepth bounds statements, substitutions, wrappers and shells inside
	// one another. Real scripts stay under 30.
	maxDepth = 128
	// maxExpression bounds the height of an arithmetic or test expression,
	// which grows by one with each operator in a row.
	maxExpression = 1024
	// maxSteps bounds all the work of one walk. A step is about one word or
	// statement; the densest text of MaxText bytes takes half of them.
	maxSteps = 400_000
	// bytesPerStep is how many copied bytes cost as much as a step.
	bytesPerStep = 64
	// maxDir is the longest working directory that is followed. Every relative
	// path is joined to it.
	maxDir = 512
)

// The reasons for which [Walker.Walk] gives up.
var (
	ErrTooDeep     = errors.New("nested too deeply")
	ErrTooMuchWork = errors.New("expands to too much")
	ErrPanic       = errors.New("the parser or the walk failed")
)

// giveUp is the panic that unwinds a walk from any depth.
type giveUp struct{ err error }

// Spend charges the walk for work, and ends it if it has done too much.
func (w *Walker) Spend(steps int) {
	w.steps += steps
	if w.steps > maxSteps {
		panic(giveUp{ErrTooMuchWork})
	}
}

// SpendBytes charges the walk for copying or scanning n bytes.
func (w *Walker) SpendBytes(n int) { w.Spend(n / bytesPerStep) }

func (w *Walker) enter() {
	w.Spend(1)
	w.depth++
	if w.depth > maxDepth {
		panic(giveUp{ErrTooDeep})
	}
}

func (w *Walker) leave() { w.depth-- }
