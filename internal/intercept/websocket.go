package intercept

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/berth-ssh/berth/internal/redact"
)

// The parts of a frame's first two bytes (RFC 6455, section 5.2).
const (
	finalFrame   = 0x80
	extensions   = 0x70
	controlFrame = 0x08
	maskedFrame  = 0x80
	maxControl   = 125
)

// maxFrame is the longest frame that is passed on in one piece. A longer one goes in fragments.
const maxFrame = 1 << 20

var errFrame = errors.New("a WebSocket frame that berth cannot search")

// upgrade joins a WebSocket to the host's. What the client sends passes as it is.
func (c *connection) upgrade(w http.ResponseWriter, out *http.Request, response *http.Response) error {
	host, ok := response.Body.(io.ReadWriteCloser)
	if !ok || out.Header["Upgrade"] == nil || !strings.EqualFold(response.Header.Get("Upgrade"), "websocket") || response.Header["Sec-Websocket-Extensions"] != nil {
		return fail(http.StatusBadGateway, "%s switched to a protocol or an extension that it was not offered", c.authority)
	}
	c.copyHeaders(w.Header(), "", response.Header)
	w.WriteHeader(http.StatusSwitchingProtocols)
	client, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return err
	}
	var sending sync.WaitGroup
	defer sending.Wait()
	defer host.Close()
	defer client.Close()
	defer context.AfterFunc(out.Context(), func() { host.Close() })()
	sending.Go(func() {
		_, _ = io.Copy(host, buffered)
		host.Close()
	})
	_ = copyFrames(client, bufio.NewReader(host), c.broker.Mask) // however it ends, the client sees the connection close
	return nil
}

// copyFrames masks the values in each message, also one that a fragment's end cuts in two.
func copyFrames(to io.Writer, from *bufio.Reader, set func() *redact.Set) error {
	var held []byte
	for {
		first, length, err := readFrameHead(from)
		if err != nil {
			return err
		}
		for more := true; more; first &= finalFrame { // a further piece continues the message
			size := min(length, maxFrame)
			length -= size
			more = length > 0
			head, before := first, held
			if more {
				head &^= finalFrame
			}
			if first&controlFrame != 0 {
				before = nil
			}
			payload := slices.Grow(slices.Clone(before), int(size))[:len(before)+int(size)]
			if _, err := io.ReadFull(from, payload[len(before):]); err != nil {
				return err
			}
			ready := len(payload) - set().Mask(payload, head&finalFrame != 0)
			if first&controlFrame == 0 {
				held = slices.Clone(payload[ready:])
			}
			if _, err := to.Write(append(frameHead(head, ready), payload[:ready]...)); err != nil {
				return err
			}
		}
	}
}

func readFrameHead(from *bufio.Reader) (first byte, length uint64, err error) {
	var head [10]byte
	if _, err := io.ReadFull(from, head[:2]); err != nil {
		return 0, 0, err
	}
	first, length = head[0], uint64(head[1])
	switch {
	case first&extensions != 0, head[1]&maskedFrame != 0, first&controlFrame != 0 && (length > maxControl || first&finalFrame == 0):
		return 0, 0, errFrame
	case length == 126:
		_, err = io.ReadFull(from, head[8:])
	case length == 127:
		_, err = io.ReadFull(from, head[2:])
	default:
		return first, length, nil
	}
	return first, binary.BigEndian.Uint64(head[2:]), err
}

func frameHead(first byte, length int) []byte {
	switch {
	case length <= maxControl:
		return []byte{first, byte(length)}
	case length <= math.MaxUint16:
		return binary.BigEndian.AppendUint16([]byte{first, 126}, uint16(length))
	}
	return binary.BigEndian.AppendUint64([]byte{first, 127}, uint64(length))
}
