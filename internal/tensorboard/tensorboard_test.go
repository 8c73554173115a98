package tensorboard

import (
	"encoding/hex"
	"testing"
)

// TensorBoard's own writer gives these bytes for the same event.
func TestRecord(t *testing.T) {
	const want = "1800000000000000a37f4b220900002040fc54d94110072a0b0a090a026b6c150000803edc6b22ea"
	if got := hex.EncodeToString(AppendScalar(nil, 1700000000.5, 7, "kl", 0.25)); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
