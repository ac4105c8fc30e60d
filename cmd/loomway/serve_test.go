package main

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/loomway/loomway/lab/testkit"
)

// serve runs a controller with the configuration, in a folder that it returns.
func serve(t *testing.T, config string) string {
	folder := shortTempDir(t)
	testkit.Must(t, os.WriteFile(filepath.Join(folder, "config.yaml"), []byte(config), 0o600))
	command := exec.Command("loomway", "serve", "--config", "config.yaml")
	command.Dir = folder
	testkit.Must(t, command.Start())
	t.Cleanup(func() { testkit.Must(t, errors.Join(command.Process.Signal(os.Interrupt), command.Wait())) })
	return folder
}

func TestHealthAndMetricsTellOfASourceThatIsDown(t *testing.T) {
	folder := serve(t, `{listen: "unix://api", http: "unix://http", gnmi: {targets: [{name: r1, address: "unix://absent"}]}}`)
	client := http.Client{Transport: &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) {
		return net.Dial("unix", filepath.Join(folder, "http"))
	}}}
	for page, want := range map[string]string{
		"/livez": "ok", "/readyz": "gNMI source r1 is not synchronised", "/metrics": `loomway_source_synced{protocol="gNMI",source="r1"} 0`,
	} {
		testkit.Eventually(t, page+" says "+want, func() bool {
			response, err := client.Get("http://localhost" + page)
			if err != nil {
				return false
			}
			defer response.Body.Close()
			body, _ := io.ReadAll(response.Body)
			return strings.Contains(string(body), want)
		})
	}
}

func TestGrpcurlListsAndSubmits(t *testing.T) {
	grpcurl := testkit.Program(t, "grpcurl")
	socket := filepath.Join(serve(t, "listen: unix://api"), "api")
	call := func(request string, args ...string) *exec.Cmd {
		return exec.Command(grpcurl, append([]string{"-plaintext", "-d", request, "unix://" + socket}, args...)...)
	}
	testkit.Eventually(t, "it is healthy", func() bool { return call("", "grpc.health.v1.Health/Check").Run() == nil })
	testkit.Says(t, output(t, call("", "list")), "loomway.v1.Controller")

	manual, err := os.ReadFile("../../docs/running.md")
	testkit.Must(t, err)
	_, example, _ := strings.Cut(string(manual), "-d '")
	example, _, _ = strings.Cut(example, "'")
	testkit.Says(t, output(t, call(example, "loomway.v1.Controller/Apply")), `"outcome": "created"`)
	testkit.Says(t, output(t, exec.Command("loomway", "get", "applications", "--server", "unix://"+socket)), "count")

	refusal, _ := call(strings.Replace(example, "gpu", "tpu", 1), "loomway.v1.Controller/Apply").CombinedOutput()
	testkit.Says(t, string(refusal), `documents[0].tasks[0].type: "tpu" is not one of cpu, gpu`)
}
