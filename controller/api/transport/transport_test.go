package transport

import (
	"context"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"net"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"google.golang.org/grpc/health"
	"google.golang.org/grpc/health/grpc_health_v1"

	"github.com/loomway/loomway/lab/testkit"
)

func TestPlainTextStaysOnLoopback(t *testing.T) {
	for _, address := range []string{":0", "0.0.0.0:0", "[::]:0", "192.0.2.1:0", "example.invalid:0"} {
		if _, err := Listen(address, Security{}); !errors.Is(err, ErrExposed) {
			t.Errorf("%s: got %v", address, err)
		}
	}
}

func TestOnlyADeadSocketIsReplaced(t *testing.T) {
	t.Chdir(t.TempDir())
	first, err := Listen("unix://api", Security{})
	testkit.Must(t, err)
	_, err = Listen("unix://api", Security{})
	testkit.Says(t, err, "in use")

	first.(*net.UnixListener).SetUnlinkOnClose(false)
	testkit.Must(t, first.Close())
	second, err := Listen("unix://api", Security{})
	testkit.Must(t, err)
	testkit.Must(t, second.Close())

	testkit.Must(t, os.WriteFile("notes", nil, 0o600))
	_, err = Listen("unix://notes", Security{})
	testkit.Says(t, err, "in use")
}

func TestTLS(t *testing.T) {
	donor := httptest.NewTLSServer(nil) // It has a certificate for 127.0.0.1.
	donor.Close()
	key, err := x509.MarshalPKCS8PrivateKey(donor.TLS.Certificates[0].PrivateKey)
	testkit.Must(t, err)
	security := Security{Cert: filepath.Join(t.TempDir(), "cert"), Key: filepath.Join(t.TempDir(), "key")}
	testkit.Must(t, os.WriteFile(security.Cert, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: donor.Certificate().Raw}), 0o600))
	testkit.Must(t, os.WriteFile(security.Key, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), 0o600))

	server, err := NewServer(security)
	testkit.Must(t, err)
	grpc_health_v1.RegisterHealthServer(server, health.NewServer())
	listener, err := Listen("127.0.0.1:0", security)
	testkit.Must(t, err)
	testkit.Start(t, func(ctx context.Context) error { return Serve(ctx, server, listener) })

	for ca, works := range map[string]bool{security.Cert: true, "": false} {
		conn, err := Dial(listener.Addr().String(), ca)
		testkit.Must(t, err)
		_, err = grpc_health_v1.NewHealthClient(conn).Check(t.Context(), &grpc_health_v1.HealthCheckRequest{})
		testkit.Equal(t, "the call works with the authority "+ca, err == nil, works)
		testkit.Must(t, conn.Close())
	}
}
