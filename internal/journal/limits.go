package journal

import "time"

// What is kept on disk.
const (
	maxCommand   = 4 << 10 // a script in a here-document is recognisable long before this
	maxDirectory = 1 << 10
	maxTail      = 2 << 10 // about a screen: enough for the error that ended a build
	maxLabel     = 256     // each of an entry's other texts, which are names and IDs

	// An agent that runs a command every four seconds for twelve hours, each with a full tail,
	// writes about 26 MiB. The oldest segment goes as a whole, so at least 28 MiB stay.
	segmentSize = 4 << 20
	maxSegments = 8

	blockSize    = 64 << 10 // the least that a search reads; a full journal's indexes list 512 blocks
	checksumSize = 4 << 10  // how much of a segment is compared with its index: more than a usual entry

	maxDigest        = 1200 // bytes, and so characters: cheap enough to put before every turn of a model
	maxDigestCommand = 160  // so that one long command does not crowd out the rest
	maxReaders       = 1024 // whoever is furthest behind is forgotten, and starts again

	maxRecording      = 16 << 20 // hours of interactive work; one stray `cat` must not take the whole budget
	maxRecordingTotal = 64 << 20
	maxRecordings     = 256
	recordingCheck    = 256 << 10 // how far a recording grows between checks of the total
	maxEvent          = 32 << 10  // output per event

	maxStoredLine = 256 << 10 // more than an event or entry in which JSON escapes every byte
)

// What a Tracker holds in memory.
const (
	tailWindow   = 4 << 10 // raw output behind a tail, with room for colours
	promptWindow = 1 << 10 // raw output behind a prompt

	// maxTyped is far above maxCommand, so that a secret which the clip would cut is still whole when it is redacted.
	maxTyped      = 32 << 10
	maxLines      = 1024 // entered lines that wait for their echo: a pasted script
	maxLinesBytes = 128 << 10
	maxLookahead  = 32 // how many of them each row of output is compared with
	maxShells     = 8  // shells started inside one another

	usualRows = 64  // as far up as a line editor goes, with room for a recalled line of maxCommand
	maxRows   = 512 // holds a line of maxTyped at the usual width
	maxCells  = 64 << 10
	// echoBudget is how much output is rendered after each input. The rest is bulk, and only scanned for markers.
	echoBudget = 64 << 10

	maxHidden     = 4 // the latest hidden answers, kept to mask them in tails
	minHiddenSize = 4 // masking "y" would garble every tail, and show what was typed
	maxHiddenSize = 512
)

// When a reconstructed line, which has no marker to end it, is taken to be over.
const (
	shortQuiet = 100 * time.Millisecond // with the next prompt in sight
	longQuiet  = time.Second            // without one
	maxWait    = 5 * time.Second        // however much output follows
)
