// Package tensorfile stores tensors and a JSON header in the safetensors format. The
// file's metadata holds the header, a format version, and a checksum of the header and
// the tensors.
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

// Version is the format version of the files that this release writes.
const Version = 2

// These are the keys of the file's metadata.
const (
	headerKey   = "allot"
	versionKey  = "format_version"
	checksumKey = "sha256"
)

// A File holds tensors by name.
type File map[string]safetensors.TensorView

// An Element is a type that a tensor may hold.
type Element interface {
	float32 | uint64
}

// Put adds a copy of data to a file, as a tensor. It panics if the shape does not match the length of data.
func Put[T Element](f File, name string, data []T, shape ...uint64) {
	dtype := safetensors.U64
	if _, isFloat := any(data).([]float32); isFloat {
		dtype = safetensors.F32
	}
	raw, _ := binary.Append(nil, binary.LittleEndian, data) // Append fails only for types without a fixed size.
	view, err := safetensors.NewTensorView(dtype, shape, raw)
	if err != nil {
		panic(err)
	}
	f[name] = view
}

// Get fills data from the named tensor, which must have the same size as data.
func Get[T Element](f File, name string, data []T) error {
	view, ok := f[name]
	if !ok || len(view.Data()) != binary.Size(data) {
		return fmt.Errorf("%w: the tensor %s is missing or of the wrong size", fault.ErrDamaged, name)
	}
	_, err := binary.Decode(view.Data(), binary.LittleEndian, data)
	return err
}

// checksum returns the SHA-256 of the header and of each tensor's name and data, in the order of the names.
func (f File) checksum(headerJSON string) string {
	hash := sha256.New()
	hash.Write([]byte(headerJSON))
	for _, name := range slices.Sorted(maps.Keys(f)) {
		hash.Write([]byte(name))
		hash.Write(f[name].Data())
	}
	return hex.EncodeToString(hash.Sum(nil))
}

// Encode returns the bytes of a file that holds the tensors, and the header as JSON.
// The same tensors and header always give the same bytes.
func (f File) Encode(header any) ([]byte, error) {
	headerJSON, err := json.Marshal(header)
	if err != nil {
		return nil, err
	}
	metadata := map[string]string{
		headerKey:   string(headerJSON),
		versionKey:  strconv.Itoa(Version),
		checksumKey: f.checksum(string(headerJSON)),
	}
	var out bytes.Buffer
	if err := safetensors.SerializeToWriter(f, metadata, &out); err != nil {
		return nil, err
	}
	return out.Bytes(), nil
}

// Recognise reports whether the first bytes of a file are like those that [File.Encode] writes.
func Recognise(start []byte) bool {
	// A safetensors file starts with the length of a JSON object, and then the object. The
	// metadata comes first in the object, and headerKey sorts first in the metadata.
	const (
		lengthBytes = 8
		prefix      = `{"__metadata__":{"` + headerKey + `":`
	)
	return len(start) > lengthBytes && bytes.HasPrefix(start[lengthBytes:], []byte(prefix))
}

// Decode reads a file that [File.Encode] wrote, in this release or an earlier one. It stores
// the file's header in the value that header points to, and returns the tensors and the format version.
func Decode(data []byte, header any) (f File, version int, err error) {
	f, metadata, err := deserialize(data)
	if err != nil {
		return nil, 0, err
	}
	version, _ = strconv.Atoi(metadata[versionKey]) // A missing or malformed version becomes 0.
	switch {
	case version > Version:
		return nil, 0, fmt.Errorf(
			"the file has the newer format version %d, and this Allot reads up to %d; upgrade Allot", version, Version)
	case version < 1:
		return nil, 0, errors.New("the file is damaged, or Allot did not write it")
	case f.checksum(metadata[headerKey]) != metadata[checksumKey]:
		return nil, 0, fmt.Errorf("%w: its checksum does not match", fault.ErrDamaged)
	}
	return f, version, json.Unmarshal([]byte(metadata[headerKey]), header)
}

// deserialize returns the tensors and the metadata of any safetensors file.
func deserialize(data []byte) (f File, metadata map[string]string, err error) {
	// The library slices data at the offsets that the file gives, and panics if they are wrong.
	defer func() {
		if recover() != nil {
			err = fault.ErrDamaged
		}
	}()

	tensors, err := safetensors.Deserialize(data)
	if err != nil {
		return nil, nil, fmt.Errorf("%w (%w)", fault.ErrDamaged, err)
	}
	_, layout, err := safetensors.ReadMetadata(data)
	if err != nil {
		return nil, nil, err
	}
	f = File{}
	for _, t := range tensors.Tensors() {
		f[t.Name] = t.TensorView
	}
	return f, layout.Metadata(), nil
}
