// Package bgpls speaks BGP-LS (RFC 9552): a Collector learns link state from
// peers, and a Speaker advertises it.
//
// The session is our own, over gobgp's packet library, because gobgp's server
// drops TLVs that we need.
package bgpls

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"net/netip"
	"os"
	"time"

	"github.com/osrg/gobgp/v3/pkg/packet/bgp"
	"golang.org/x/sync/errgroup"
)

const (
	holdTime     = 30 * time.Second
	writeTimeout = 10 * time.Second
)

// Identity is what our end of a session says of itself.
type Identity struct {
	AS       uint32
	RouterID netip.Addr
}

// violation is a fault of the peer's, which it is told in a NOTIFICATION.
type violation struct {
	code, subcode uint8
	cause         string
}

func (v *violation) Error() string { return v.cause }

type session struct {
	conn net.Conn
	in   *bufio.Reader
	// hold is the negotiated hold time. Zero turns keepalives off.
	hold time.Duration
}

// converse runs one session (RFC 4271) on conn until it fails or ctx ends, and
// closes conn. Once it is established, talk runs beside the reading, and each
// UPDATE's body goes to hear.
func converse(ctx context.Context, conn net.Conn, local Identity, peerAS uint32,
	talk func(context.Context, *session) error, hear func(body []byte) error,
) error {
	s := &session{conn: conn, in: bufio.NewReader(conn), hold: holdTime}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		<-ctx.Done()
		cause, ok := errors.AsType[*violation](context.Cause(ctx))
		if !ok {
			cause = &violation{code: bgp.BGP_ERROR_CEASE, subcode: bgp.BGP_ERROR_SUB_ADMINISTRATIVE_SHUTDOWN}
		}
		// The deadline also frees a writer that a stuck peer is holding up.
		_ = conn.SetWriteDeadline(time.Now().Add(100 * time.Millisecond))
		_ = s.write(bgp.NewBGPNotificationMessage(cause.code, cause.subcode, nil)) // The peer may be gone.
		return conn.Close()
	})
	group.Go(func() error {
		if err := s.open(local, peerAS); err != nil {
			return err
		}
		group.Go(func() error { return s.keepAlive(ctx) })
		group.Go(func() error { return talk(ctx, s) })
		return s.listen(hear)
	})
	return group.Wait()
}

func (s *session) open(local Identity, peerAS uint32) error {
	shortAS := uint16(bgp.AS_TRANS)
	if local.AS <= math.MaxUint16 {
		shortAS = uint16(local.AS)
	}
	err := s.send(bgp.NewBGPOpenMessage(shortAS, uint16(holdTime.Seconds()), local.RouterID.String(), []bgp.OptionParameterInterface{
		bgp.NewOptionParameterCapability([]bgp.ParameterCapabilityInterface{
			bgp.NewCapMultiProtocol(bgp.RF_LS), bgp.NewCapFourOctetASNumber(local.AS),
			// With no family listed, this only asks for an end-of-RIB (RFC 4724, section 3).
			bgp.NewCapGracefulRestart(false, false, 0, nil),
		}),
	}))
	if err != nil {
		return err
	}
	body, err := s.expect(bgp.BGP_MSG_OPEN)
	if err != nil {
		return err
	}
	hold, err := checkOpen(body, peerAS)
	if err != nil {
		return err
	}
	if err := s.send(bgp.NewBGPKeepAliveMessage()); err != nil {
		return err
	}
	_, err = s.expect(bgp.BGP_MSG_KEEPALIVE)
	s.hold = min(hold, holdTime)
	return err
}

// checkOpen returns the hold time that an acceptable OPEN offers.
func checkOpen(body []byte, wantAS uint32) (hold time.Duration, err error) {
	refuse := func(subcode uint8, format string, args ...any) error {
		return &violation{bgp.BGP_ERROR_OPEN_MESSAGE_ERROR, subcode, fmt.Sprintf(format, args...)}
	}
	defer func() {
		if cause := recover(); cause != nil { // gobgp does not check every length.
			err = refuse(0, "malformed OPEN: %v", cause)
		}
	}()
	var open bgp.BGPOpen
	if err := open.DecodeFromBytes(body); err != nil {
		return 0, refuse(0, "malformed OPEN: %v", err)
	}
	as, linkState := uint32(open.MyAS), false
	for _, parameter := range open.OptParams {
		capabilities, ok := parameter.(*bgp.OptionParameterCapability)
		if !ok {
			continue
		}
		for _, capability := range capabilities.Capability {
			switch c := capability.(type) {
			case *bgp.CapFourOctetASNumber:
				as = c.CapValue
			case *bgp.CapMultiProtocol:
				linkState = linkState || c.CapValue == bgp.RF_LS
			}
		}
	}
	switch {
	case open.Version != 4:
		return 0, refuse(bgp.BGP_ERROR_SUB_UNSUPPORTED_VERSION_NUMBER, "the peer speaks BGP version %d", open.Version)
	case as != wantAS:
		return 0, refuse(bgp.BGP_ERROR_SUB_BAD_PEER_AS, "the peer is in AS %d, not %d", as, wantAS)
	case open.HoldTime == 1 || open.HoldTime == 2:
		return 0, refuse(bgp.BGP_ERROR_SUB_UNACCEPTABLE_HOLD_TIME, "the peer's hold time is under 3s")
	case !linkState:
		return 0, refuse(bgp.BGP_ERROR_SUB_UNSUPPORTED_CAPABILITY, "the peer does not offer the link-state address family")
	}
	return time.Duration(open.HoldTime) * time.Second, nil
}

func (s *session) keepAlive(ctx context.Context) error {
	if s.hold == 0 {
		return nil
	}
	for tick := time.Tick(s.hold / 3); ; {
		select {
		case <-ctx.Done():
			return nil
		case <-tick:
			if err := s.send(bgp.NewBGPKeepAliveMessage()); err != nil {
				return err
			}
		}
	}
}

func (s *session) listen(hear func([]byte) error) error {
	for {
		kind, body, err := s.read()
		if err != nil {
			return err
		}
		if kind == bgp.BGP_MSG_UPDATE {
			if err := hear(body); err != nil {
				return &violation{bgp.BGP_ERROR_UPDATE_MESSAGE_ERROR, bgp.BGP_ERROR_SUB_MALFORMED_ATTRIBUTE_LIST, "malformed UPDATE: " + err.Error()}
			}
		}
	}
}

func (s *session) expect(want uint8) ([]byte, error) {
	kind, body, err := s.read()
	if err == nil && kind != want {
		err = &violation{bgp.BGP_ERROR_FSM_ERROR, 0, fmt.Sprintf("a message of type %d came before the session was open", kind)}
	}
	return body, err
}

// read returns the next message, and a NOTIFICATION as an error.
func (s *session) read() (kind uint8, body []byte, err error) {
	var deadline time.Time
	if s.hold > 0 {
		deadline = time.Now().Add(s.hold)
	}
	if err := s.conn.SetReadDeadline(deadline); err != nil {
		return 0, nil, err
	}
	header := make([]byte, bgp.BGP_HEADER_LENGTH)
	if err := s.fill(header); err != nil {
		return 0, nil, err
	}
	length := int(number(header[16:18]))
	if !bytes.Equal(header[:16], bytes.Repeat([]byte{0xff}, 16)) || length < len(header) {
		return 0, nil, &violation{bgp.BGP_ERROR_MESSAGE_HEADER_ERROR, bgp.BGP_ERROR_SUB_CONNECTION_NOT_SYNCHRONIZED, "the peer does not speak BGP"}
	}
	kind, body = header[18], make([]byte, length-len(header))
	if err = s.fill(body); err == nil && kind == bgp.BGP_MSG_NOTIFICATION {
		body = append(body, 0, 0)
		err = fmt.Errorf("the peer ended the session: %s", bgp.NewNotificationErrorCode(body[0], body[1]))
	}
	return kind, body, err
}

func (s *session) fill(buffer []byte) error {
	switch _, err := io.ReadFull(s.in, buffer); {
	case errors.Is(err, os.ErrDeadlineExceeded):
		return &violation{bgp.BGP_ERROR_HOLD_TIMER_EXPIRED, 0, fmt.Sprintf("the peer was silent for %s", s.hold)}
	case errors.Is(err, io.EOF):
		return errors.New("the peer closed the connection")
	default:
		return err
	}
}

// send is safe for concurrent use, since each message is one write.
func (s *session) send(message *bgp.BGPMessage) error {
	if err := s.conn.SetWriteDeadline(time.Now().Add(writeTimeout)); err != nil {
		return err
	}
	return s.write(message)
}

func (s *session) write(message *bgp.BGPMessage) error {
	data, err := message.Serialize()
	if err == nil {
		_, err = s.conn.Write(data)
	}
	return err
}

// accept hands each connection to take, until ctx ends, and closes the listener.
func accept(ctx context.Context, listener net.Listener, take func(net.Conn)) error {
	defer listener.Close()
	defer context.AfterFunc(ctx, func() { _ = listener.Close() })()
	for ctx.Err() == nil {
		switch conn, err := listener.Accept(); {
		case err == nil:
			take(conn)
		case !errors.Is(err, net.ErrClosed):
			time.Sleep(100 * time.Millisecond) // Running out of files, say, will pass.
		case ctx.Err() == nil:
			return err
		}
	}
	return nil
}
