package table_test

import (
	"io"
	"strings"
	"testing"

	"github.com/allot-sched/allot/internal/fixture"
	"github.com/allot-sched/allot/internal/table"
)

// Text is decoded in blocks, and the result must not depend on where a block ends.
func TestDecodeAcrossBlocks(t *testing.T) {
	const blockBytes = 4096
	for _, c := range []struct{ text, want string }{
		{"Jörg 日本\r\n", "Jörg 日本\n"},
		{"J\xf6rg Ren\xe9\r", "Jörg René\n"},
		{"\xe9\xe9日\xe9", "éé日é"},
		{"\ufffd\x80", "\ufffd€"},
	} {
		for padding := blockBytes - len(c.text) - 1; padding <= blockBytes+1; padding++ {
			ascii := strings.Repeat("x", padding)
			tail := strings.Repeat("y", 2*blockBytes)
			decoded := fixture.Must(io.ReadAll(table.Decode(strings.NewReader(ascii + c.text + tail + c.text))))
			if string(decoded) != ascii+c.want+tail+c.want {
				t.Errorf("%q was decoded wrongly after %d bytes", c.text, padding)
			}
		}
	}
}
