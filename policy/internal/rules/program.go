package rules

// A Program describes how a program reads its arguments and what it does with
// them. One that only a rule names has the zero description: options take no
// values, and may follow operands.
type Program struct {
	Names List // one that ends in * stands for any name that starts so

	// Values lists the options that take a value. Those in Attached take one
	// only in the same word, as in -pSECRET.
	Values, Attached List
	// Switches lists the exceptions to Values.
	Switches []Switch
	// Flags, if set, has patterns for the long options that take no value. Any
	// other takes the next word, unless that is an option too.
	Flags List
	// SingleDash means that -force is one option, the same as --force. The data
	// spells all of such a program's options with one dash.
	SingleDash bool `toml:"single_dash"`
	// Abbreviations means that a long option may be cut short.
	Abbreviations bool
	// Plus means that +x is an option too.
	Plus bool
	// Operands, if set, is how many operands may come among the options. The
	// next one starts the words that belong to something else.
	Operands *int
	// Last lists the options after which no more are read.
	Last List
	// Separator is a word that starts another subcommand.
	Separator string
	// Harmless lists the options with which it only describes or rehearses.
	// For every program --help does, and --version if no value follows it. So do a
	// final -h and a lone -v or -V, unless NoShortHelp is set.
	Harmless    List
	NoShortHelp bool `toml:"no_short_help"`

	// Neutral lists the options that an allow rule passes over before a
	// subcommand, since they change neither what runs nor where.
	Neutral List
	// Script means that it is a file which is given to an interpreter by this name.
	Script bool
	// Local means that the data which its statements change is in a file.
	Local bool

	// Runs lists the ways in which it starts another command.
	Runs []Run
	// Writes selects the arguments that name files which it writes.
	Writes Selector
	// Prints says what its output is, if that is known, and PrintsFor limits
	// that to one subcommand.
	Prints    Output
	PrintsFor List `toml:"prints_for"`

	// Reads says where it takes code from, besides the options in Code.
	// For find, Code lists the actions that start a command.
	// ReadsFor limits that to one subcommand.
	Reads    Source
	ReadsFor List `toml:"reads_for"`
	Code     List
	Language string
	// Module lists the options that name a program to run in place of code.
	Module List

	// Client, if set, says how it makes HTTP requests.
	Client *Client

	// Narrows lists the tests with which find selects only some files.
	Narrows List

	forms []*Form
}

// A Switch names options that take no value after certain subcommands, as -f
// takes a file in `docker build` and none in `docker rm`.
type Switch struct {
	Commands []List
	Options  List
}

// A Run is one way in which a program starts a command.
type Run struct {
	// Commands lists the subcommands that do so; none means the program itself.
	Commands []List
	// Values lists options that take a value only in these subcommands.
	Values List
	// Skip counts the operands before the command, such as a host. With Shell, it
	// is how many may be given without naming a script.
	Skip int
	// As says how the remaining words are taken, unless an option in ArgvWith
	// makes them arguments.
	As       Passing
	ArgvWith List `toml:"argv_with"`
	// Unless lists the options with which nothing is started.
	Unless List
	// Text lists the options whose value is shell text, and Split those whose
	// value is split into leading arguments.
	Text, Split List
	// Chdir lists the options that set the command's directory.
	Chdir List
	// Replace lists the options whose value is a placeholder for input, and
	// Delimiter those whose value separates the items of the input.
	Replace, Delimiter List
	// Image means that the last skipped operand is a container's image, whose
	// name may be that of its entry point, unless an option in Entrypoint gives one.
	Image      bool
	Entrypoint List
	// After lists the options whose place marks the start of the command.
	After List
	// Assignments means that NAME=value words may precede the command.
	Assignments bool
	// Shell means that with no command it starts a shell; the options in
	// ShellWith mean the same.
	Shell     bool
	ShellWith List `toml:"shell_with"`
	// SameShell means that a builtin which it runs acts on the calling shell.
	SameShell bool `toml:"same_shell"`
	// Elsewhere means that the command runs on another machine or in another
	// container. Harm there counts, but not knowing what runs there does not.
	Elsewhere bool
	// InProcess means that the command runs with no execve of its own.
	InProcess bool `toml:"in_process"`
	// Runner means that the command is a package's or a project's, which it
	// finds. That is implied by Commands, unless Works says that the program has
	// work of its own besides.
	Runner, Works bool
}

// A Passing is how a program takes the words of the command that it starts.
type Passing string

// The ways of passing a command.
const (
	AsArgv     Passing = ""         // a program and its arguments
	AsText     Passing = "text"     // joined, for a shell
	AsEither   Passing = "either"   // one word is text; more are arguments
	AsEach     Passing = "each"     // each word is a text of its own
	AsKeys     Passing = "keys"     // typed into a terminal
	AsNothing  Passing = "nothing"  // operands are no command
	AsXargs    Passing = "xargs"    // arguments, with more from the input
	AsParallel Passing = "parallel" // text, with arguments after ::: or from the input
	AsAlias    Passing = "alias"    // as git's -c alias.NAME=TEXT
	AsSelf     Passing = "self"     // the subcommand is the program
	AsFound    Passing = "found"    // arguments, with a found file for {} or at the end
	AsFind     Passing = "find"     // inside an expression
)

// An Output is a kind of thing that a program prints.
type Output string

// The kinds of output.
const (
	PrintsDownload Output = "download" // what it fetched
	PrintsSocket   Output = "socket"   // what a peer sent; it sends its input to the peer
	PrintsFiles    Output = "files"    // its operands' contents, or else its input
	PrintsLines    Output = "lines"    // some lines of its operands or its input
	PrintsInput    Output = "input"    // its input, unchanged
	PrintsProgram  Output = "program"  // the path of the program that it is asked about
	PrintsPath     Output = "path"     // its operand as an absolute path
	PrintsTemp     Output = "temp"     // a new temporary path
)

// A Source is where an interpreter finds its code when no option holds it.
type Source string

// The sources of code.
const (
	ReadsShell    Source = "shell"    // as sh does
	ReadsScript   Source = "script"   // the file that the first operand names, or else the input
	ReadsInput    Source = "input"    // the input
	ReadsOperands Source = "operands" // each operand after the first, or else the input
	ReadsWords    Source = "words"    // the operands as one statement, or else the input
)
