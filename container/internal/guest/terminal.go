package guest

import (
	"os"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"github.com/berth-ssh/berth/container/internal/wire"
)

// openTerminal makes a PTY in the container's own devpts, owned by the user.
func openTerminal(t *wire.Terminal) (master, tty *os.File, err error) {
	if master, tty, err = pty.Open(); err != nil {
		return nil, nil, err
	}
	err = setModes(int(tty.Fd()), t.Modes)
	if err == nil {
		err = pty.Setsize(tty, &pty.Winsize{Rows: t.Rows, Cols: t.Cols, X: t.Width, Y: t.Height})
	}
	if err == nil {
		err = tty.Chown(wire.UID, -1)
	}
	// Go polls what it has opened, so the guest would wake for every key and all output. It does not poll a blocking copy.
	defer tty.Close()
	var unpolled int
	if err == nil {
		unpolled, err = unix.FcntlInt(tty.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	}
	if err != nil {
		master.Close()
		return nil, nil, err
	}
	return master, os.NewFile(uintptr(unpolled), tty.Name()), nil
}

// setModes applies the opcodes of RFC 4254, section 8, and RFC 8160 that Linux
// has. A PTY always has eight bits and no parity, so those opcodes are left out.
func setModes(tty int, modes map[uint8]uint32) error {
	t, err := unix.IoctlGetTermios(tty, unix.TCGETS)
	if err != nil {
		return err
	}
	// Without this the line discipline erases one byte of a character. A client that knows the mode overrides it.
	t.Iflag |= unix.IUTF8

	characters := map[uint8]int{
		1: unix.VINTR, 2: unix.VQUIT, 3: unix.VERASE, 4: unix.VKILL, 5: unix.VEOF, 6: unix.VEOL, 7: unix.VEOL2,
		8: unix.VSTART, 9: unix.VSTOP, 10: unix.VSUSP, 12: unix.VREPRINT, 13: unix.VWERASE, 14: unix.VLNEXT,
		18: unix.VDISCARD,
	}
	const disabled = 255
	for opcode, index := range characters {
		if value, ok := modes[opcode]; ok && value == disabled {
			t.Cc[index] = 0
		} else if ok {
			t.Cc[index] = uint8(value)
		}
	}
	setFlags(&t.Iflag, modes, map[uint8]uint32{
		30: unix.IGNPAR, 31: unix.PARMRK, 32: unix.INPCK, 33: unix.ISTRIP, 34: unix.INLCR, 35: unix.IGNCR,
		36: unix.ICRNL, 37: unix.IUCLC, 38: unix.IXON, 39: unix.IXANY, 40: unix.IXOFF, 41: unix.IMAXBEL, 42: unix.IUTF8,
	})
	setFlags(&t.Lflag, modes, map[uint8]uint32{
		50: unix.ISIG, 51: unix.ICANON, 52: unix.XCASE, 53: unix.ECHO, 54: unix.ECHOE, 55: unix.ECHOK, 56: unix.ECHONL,
		57: unix.NOFLSH, 58: unix.TOSTOP, 59: unix.IEXTEN, 60: unix.ECHOCTL, 61: unix.ECHOKE, 62: unix.PENDIN,
	})
	setFlags(&t.Oflag, modes, map[uint8]uint32{
		70: unix.OPOST, 71: unix.OLCUC, 72: unix.ONLCR, 73: unix.OCRNL, 74: unix.ONOCR, 75: unix.ONLRET,
	})
	const outputSpeed = 129
	speeds := map[uint32]uint32{
		1200: unix.B1200, 2400: unix.B2400, 4800: unix.B4800, 9600: unix.B9600, 19200: unix.B19200,
		38400: unix.B38400, 57600: unix.B57600, 115200: unix.B115200, 230400: unix.B230400,
	}
	if speed, ok := speeds[modes[outputSpeed]]; ok {
		t.Cflag = t.Cflag&^unix.CBAUD | speed
	}
	return unix.IoctlSetTermios(tty, unix.TCSETS, t)
}

func setFlags(field *uint32, modes, bits map[uint8]uint32) {
	for opcode, bit := range bits {
		if value, ok := modes[opcode]; ok && value != 0 {
			*field |= bit
		} else if ok {
			*field &^= bit
		}
	}
}
