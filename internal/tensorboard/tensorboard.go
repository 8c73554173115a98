// Package tensorboard encodes scalars as the records of a TensorBoard event file.
package tensorboard

import (
	"encoding/binary"
	"hash/crc32"
	"math"
	"math/bits"

	"google.golang.org/protobuf/encoding/protowire"
)

// FileName is one that TensorBoard looks for.
const FileName = "events.out.tfevents.allot"

// Field numbers, from TensorFlow's event.proto and summary.proto.
const (
	eventWallTime    = 1
	eventStep        = 2
	eventFileVersion = 3
	eventSummary     = 5
	summaryValue     = 1
	valueTag         = 1
	valueSimple      = 2
)

// AppendHeader appends the record with which a file starts.
func AppendHeader(dst []byte, unixTime float64) []byte {
	return appendRecord(dst, appendBytes(event(unixTime, 0), eventFileVersion, []byte("brain.Event:2")))
}

// AppendScalar appends the record of one value.
func AppendScalar(dst []byte, unixTime float64, step int, tag string, x float64) []byte {
	value := protowire.AppendTag(appendBytes(nil, valueTag, []byte(tag)), valueSimple, protowire.Fixed32Type)
	value = protowire.AppendFixed32(value, math.Float32bits(float32(x)))
	return appendRecord(dst, appendBytes(event(unixTime, step), eventSummary, appendBytes(nil, summaryValue, value)))
}

func event(unixTime float64, step int) []byte {
	b := protowire.AppendFixed64(protowire.AppendTag(nil, eventWallTime, protowire.Fixed64Type), math.Float64bits(unixTime))
	return protowire.AppendVarint(protowire.AppendTag(b, eventStep, protowire.VarintType), uint64(step))
}

func appendBytes(b []byte, field protowire.Number, data []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(b, field, protowire.BytesType), data)
}

// appendRecord frames data as a TFRecord: its length and itself, each followed
// by a masked CRC-32C.
func appendRecord(dst, data []byte) []byte {
	for _, part := range [][]byte{binary.LittleEndian.AppendUint64(nil, uint64(len(data))), data} {
		crc := crc32.Checksum(part, crc32.MakeTable(crc32.Castagnoli))
		dst = binary.LittleEndian.AppendUint32(append(dst, part...), bits.RotateLeft32(crc, -15)+0xa282ead8)
	}
	return dst
}
