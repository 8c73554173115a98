// Package tensorfile stores tensors and a JSON header in the safetensors format,
// with a version and a checksum.
package tensorfile

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/nlpodyssey/safetensors"

	"github.com/allot-sched/allot/fault"
)

// Version is that of the files that this release writes.
const Version = 2

// A File holds tensors by name.
type File map[string]safetensors.TensorView

// An Element is a type that tensors may hold.
type Element interface{ float32 | uint64 }

// Put adds a tensor, whose shape must match its data.
func Put[T Element](f File, name string, data []T, shape ...uint64) {
	dtype := safetensors.U64
	if _, ok := any(data).([]float32); ok {
		dtype = safetensors.F32
	}
	raw, _ := binary.Append(nil, binary.LittleEndian, data) // never fails for an Element
	view, err := safetensors.NewTensorView(dtype, shape, raw)
	if err != nil {
		panic(err)
	}
	f[name] = view
}

// Get fills data from a tensor of the same size.
func Get[T Element](f File, name string, data []T) error {
	if view, ok := f[name]; !ok || len(view.Data()) != binary.Size(data) {
		return fmt.Errorf("%w: the tensor %s is missing or of the wrong size", fault.ErrDamaged, name)
	}
	_, err := binary.Decode(f[name].Data(), binary.LittleEndian, data)
	return err
}

func (f File) checksum(header string) string {
	h := sha256.New()
	h.Write([]byte(header))
	for _, name := range slices.Sorted(maps.Keys(f)) {
		h.Write([]byte(name))
		h.Write(f[name].Data())
	}
	return hex.EncodeToString(h.Sum(nil))
}

// Encode returns the file's bytes, which depend on nothing but its contents.
func (f File) Encode(header any) ([]byte, error) {
	text, err := json.Marshal(header)
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	metadata := map[string]string{"format_version": strconv.Itoa(Version), "allot": string(text), "sha256": f.checksum(string(text))}
	err = safetensors.SerializeToWriter(f, metadata, &out)
	return out.Bytes(), err
}

// Recognise reports whether the start of a file is that of one that Encode wrote.
func Recognise(start []byte) bool {
	const lengthBytes = 8
	return len(start) > lengthBytes && bytes.HasPrefix(start[lengthBytes:], []byte(`{"__metadata__":{"allot":`))
}

// Decode reads what Encode wrote, in this release or an earlier one, and returns its format version.
func Decode(data []byte, header any) (f File, version int, err error) {
	defer func() { // The library slices by the offsets in the file, and panics if they are wrong.
		if recover() != nil {
			f, err = nil, fault.ErrDamaged
		}
	}()
	all, err := safetensors.Deserialize(data)
	if err != nil {
		return nil, 0, fmt.Errorf("%w (%w)", fault.ErrDamaged, err)
	}
	_, layout, err := safetensors.ReadMetadata(data)
	if err != nil {
		return nil, 0, err
	}
	f = File{}
	for _, t := range all.Tensors() {
		f[t.Name] = t.TensorView
	}
	metadata := layout.Metadata()
	version, _ = strconv.Atoi(metadata["format_version"])
	switch {
	case version > Version:
		return nil, 0, fmt.Errorf("the file has the newer format version %d, and this Allot reads up to %d; upgrade Allot",
			version, Version)
	case version < 1:
		return nil, 0, errors.New("the file is damaged, or Allot did not write it")
	case f.checksum(metadata["allot"]) != metadata["sha256"]:
		return nil, 0, fmt.Errorf("%w: its checksum does not match", fault.ErrDamaged)
	}
	return f, version, json.Unmarshal([]byte(metadata["allot"]), header)
}
