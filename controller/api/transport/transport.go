// Package transport opens gRPC connections and listeners, and keeps plain text
// off the network unless it is asked for.
//
// An address is HOST:PORT or unix://PATH.
package transport

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/netip"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
)

// maxMessage is far above gRPC's 4 MiB, which one router's state can exceed.
const maxMessage = 128 << 20

// Security is how a listener is protected.
type Security struct {
	// Cert and Key name PEM files. With them, the server speaks TLS.
	Cert, Key string
	// Insecure allows plain text on any address.
	Insecure bool
}

// ErrExposed refuses plain text on an address that other machines can reach.
var ErrExposed = errors.New("is not a loopback address: give a TLS certificate and key, or pass --insecure")

// ErrAddress refuses an address for its form.
var ErrAddress = errors.New("is neither HOST:PORT nor unix://PATH")

func split(address string) (network, where string, err error) {
	if path, ok := strings.CutPrefix(address, "unix:"); ok {
		return "unix", strings.TrimPrefix(path, "//"), nil
	}
	_, port, _ := net.SplitHostPort(address)
	if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		return "", "", fmt.Errorf("%q %w", address, ErrAddress)
	}
	return "tcp", address, nil
}

// Check checks the form of an address.
func Check(address string) error {
	_, _, err := split(address)
	return err
}

// Listen opens a listener, unless plain text would leave the machine by it.
func Listen(address string, security Security) (net.Listener, error) {
	network, where, err := split(address)
	if err != nil {
		return nil, err
	}
	if network == "unix" {
		removeDeadSocket(where)
		return net.Listen(network, where)
	}
	host, _, _ := net.SplitHostPort(where)
	ip, _ := netip.ParseAddr(host)
	if host != "localhost" && !ip.IsLoopback() && security.Cert == "" && !security.Insecure {
		return nil, fmt.Errorf("%s %w", address, ErrExposed)
	}
	return net.Listen(network, where)
}

// removeDeadSocket clears what a killed server left, and nothing else.
func removeDeadSocket(path string) {
	if info, err := os.Lstat(path); err != nil || info.Mode().Type() != fs.ModeSocket {
		return
	}
	conn, err := net.Dial("unix", path)
	if err == nil {
		_ = conn.Close()
	} else if errors.Is(err, syscall.ECONNREFUSED) {
		_ = os.Remove(path) // Listen reports it if this failed.
	}
}

// NewServer returns a gRPC server that speaks TLS if there is a certificate.
func NewServer(security Security) (*grpc.Server, error) {
	creds := insecure.NewCredentials()
	if (security.Cert == "") != (security.Key == "") {
		return nil, errors.New("TLS needs both a certificate and its key")
	}
	if security.Cert != "" {
		var err error
		if creds, err = credentials.NewServerTLSFromFile(security.Cert, security.Key); err != nil {
			return nil, fmt.Errorf("loading the TLS certificate: %w", err)
		}
	}
	return grpc.NewServer(grpc.Creds(creds), grpc.MaxRecvMsgSize(maxMessage), grpc.WaitForHandlers(true)), nil
}

// Serve runs the server until ctx ends, and returns after its handlers have.
func Serve(ctx context.Context, server *grpc.Server, listener net.Listener) error {
	defer server.Stop()
	defer context.AfterFunc(ctx, server.Stop)()
	if err := server.Serve(listener); ctx.Err() == nil {
		return err
	}
	return nil
}

// Dial returns a connection that connects when first used, and again whenever
// it is lost. With the PEM file of a certificate authority, it speaks TLS.
func Dial(address, caFile string) (*grpc.ClientConn, error) {
	network, where, err := split(address)
	if err != nil {
		return nil, err
	}
	authority := where
	if network == "unix" {
		authority = "localhost"
	}
	creds := insecure.NewCredentials()
	if caFile != "" {
		pem, err := os.ReadFile(caFile)
		if err != nil {
			return nil, err
		}
		roots := x509.NewCertPool()
		if !roots.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("%s holds no PEM certificate", caFile)
		}
		creds = credentials.NewTLS(&tls.Config{RootCAs: roots})
	}
	return grpc.NewClient("passthrough:///"+authority,
		grpc.WithTransportCredentials(creds),
		grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, network, where)
		}),
		// gRPC's default backs off to two minutes, far too long to be blind.
		grpc.WithConnectParams(grpc.ConnectParams{
			Backoff:           backoff.Config{BaseDelay: 50 * time.Millisecond, Multiplier: 1.6, Jitter: 0.2, MaxDelay: time.Second},
			MinConnectTimeout: 5 * time.Second,
		}),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(maxMessage)),
	)
}
