package rules

// The families that code treats specially. The others are only in the data.
const (
	Unlisted       = "unlisted"
	Custom         = "custom"
	PipeToShell    = "pipe-to-shell"
	Irreversible   = "irreversible"
	Unclassifiable = "unclassifiable"
)

// The ids of the findings that code raises, because no one program's arguments
// show them. Their families and reasons are in the data, like any other.
const (
	NoPolicy        = "policy.missing"
	ShellRequest    = "shell.request"
	UnknownInput    = "shell.unknown-input"
	UnknownProgram  = "shell.unknown-program"
	BadSyntax       = "shell.syntax"
	NulByte         = "text.nul"
	ParserFailed    = "text.parser-failed"
	TooLong         = "limit.length"
	TooDeep         = "limit.depth"
	TooMuchWork     = "limit.expansion"
	RunsDownload    = "download.run"
	ReverseShell    = "tunnel.reverse-shell"
	ForkingFunction = "fork-bomb.function"
	ForkingLoop     = "fork-bomb.loop"
	DestructiveVerb = "tool.destroy"
	UnlistedProgram = "unlisted.program"
	UnlistedSetting = "unlisted.environment"
	UnlistedWrite   = "unlisted.redirection"
)

// A Finding is something in a command that a policy may object to.
type Finding struct {
	ID     string
	Family string
	Reason string
	// Final means that the text could not be judged in full. It may hide
	// anything, so every policy blocks it.
	Final bool
	// Inside means that the harm stays within the workspace.
	Inside bool
	// Undoable is Inside for harm so great that it counts also where another program starts it.
	Undoable bool
	// Targeted means that it harms only the paths among its arguments.
	Targeted bool
	// Lasting means that, though Inside, a copy of the workspace's files cannot take it back.
	Lasting bool
}
