//go:build unix

package external_test

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"
	"time"

	"github.com/allot-sched/allot/internal/fixture"
	"github.com/allot-sched/allot/policy/external"
	"github.com/allot-sched/allot/policy/policytest"
)

func ExamplePolicy() {
	p := &external.Policy{Command: `sh -c 'exit 3'`, Timeout: time.Minute}
	defer p.Close()
	_, _, err := policytest.NewCase(0).Play(p)
	fmt.Println(err)
	// Output: exec:sh -c 'exit 3', at 0 s: it exited without answering (exit status 3)
}

func TestFaultsAreNamed(t *testing.T) {
	for script, says := range map[string]string{
		`echo hello`:                                  `it answered "hello"`,
		`echo '{}'`:                                   `it answered "{}"`,
		`echo '{"jobs":[{"id":"1","gpus":1}]}'`:       "unknown field",
		`echo '{"jobs":[{"id":"x","workers":1}]}'`:    "not in the snapshot",
		`echo '{"jobs":[{"id":"1","workers":9999}]}'`: "infeasible",
		`echo '{"jobs":[{"id":"1","workers":1,"worker_nodes":["elsewhere"]}]}'`: "no node",
		`exec sleep 60`: "no answer within",
	} {
		path := fixture.File(t, "scheduler", "read line\n"+script)
		p := &external.Policy{Command: "sh " + path, Timeout: time.Minute}
		if says == "no answer within" {
			p.Timeout = 50 * time.Millisecond
		}
		_, _, err := policytest.NewCase(0).Play(p)
		fixture.Refused(t, err, says)
		fixture.Check(t, p.Close())
	}
}

func TestAHungPipelineLeavesNoProcessBehind(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux lists the children of a process")
	}
	t.Parallel()

	// The pipe stays open for as long as the sleeping process lives.
	pipe := filepath.Join(t.TempDir(), "pipe")
	fixture.Check(t, syscall.Mkfifo(pipe, 0o600))
	p := &external.Policy{Command: fmt.Sprintf(`sh -c '(sleep 60 >%s; true) | cat'`, pipe), Timeout: time.Millisecond}
	reader := fixture.Must(os.OpenFile(pipe, os.O_RDONLY|syscall.O_NONBLOCK, 0))
	defer reader.Close()
	_, _, err := policytest.NewCase(0).Play(p)
	fixture.Refused(t, err, "no answer within")
	fixture.Check(t, reader.SetDeadline(time.Now().Add(10*time.Second)))
	_, err = io.ReadAll(reader)
	fixture.Check(t, err)
}

// To run only the part before the operator would evaluate another scheduler than the user named.
func TestShellOperatorsAreRefused(t *testing.T) {
	for _, command := range []string{"cat | cat", "cd /; cat", "true && cat", "cat 2>log", "cat < input"} {
		p := &external.Policy{Command: command, Timeout: time.Minute}
		_, _, err := policytest.NewCase(0).Play(p)
		fixture.Refused(t, err, "sh -c")
		fixture.Check(t, p.Close())
	}
}
