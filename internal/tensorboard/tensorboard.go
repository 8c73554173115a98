// Package tensorboard encodes scalars as the records of a TensorBoard event file.
//
// An event file is a sequence of TFRecords, each of which holds an Event message in the
// protocol buffer format. The first event gives the version of the file. Each later event
// holds a Summary, which holds a Value, which holds a tag and a number.
package tensorboard

import (
	"encoding/binary"
	"hash/crc32"
	"math"
	"math/bits"

	"google.golang.org/protobuf/encoding/protowire"
)

// FileName is a name that TensorBoard recognises as that of an event file.
const FileName = "events.out.tfevents.allot"

const fileVersion = "brain.Event:2"

// These field numbers come from TensorFlow's event.proto and summary.proto.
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
	event := newEvent(unixTime, 0)
	event = appendBytesField(event, eventFileVersion, []byte(fileVersion))
	return appendRecord(dst, event)
}

// AppendScalar appends a record that gives the series named tag the value x at a step.
func AppendScalar(dst []byte, unixTime float64, step int, tag string, x float64) []byte {
	value := appendBytesField(nil, valueTag, []byte(tag))
	value = protowire.AppendTag(value, valueSimple, protowire.Fixed32Type)
	value = protowire.AppendFixed32(value, math.Float32bits(float32(x)))

	summary := appendBytesField(nil, summaryValue, value)

	event := newEvent(unixTime, step)
	event = appendBytesField(event, eventSummary, summary)
	return appendRecord(dst, event)
}

// newEvent returns the fields with which every Event message starts.
func newEvent(unixTime float64, step int) []byte {
	event := protowire.AppendTag(nil, eventWallTime, protowire.Fixed64Type)
	event = protowire.AppendFixed64(event, math.Float64bits(unixTime))
	event = protowire.AppendTag(event, eventStep, protowire.VarintType)
	return protowire.AppendVarint(event, uint64(step))
}

// appendBytesField appends a field that holds a string or a nested message.
func appendBytesField(message []byte, field protowire.Number, data []byte) []byte {
	message = protowire.AppendTag(message, field, protowire.BytesType)
	return protowire.AppendBytes(message, data)
}

// appendRecord appends a TFRecord, which is the length of data and then data, each followed by a checksum.
func appendRecord(dst, data []byte) []byte {
	length := binary.LittleEndian.AppendUint64(nil, uint64(len(data)))
	dst = appendWithChecksum(dst, length)
	return appendWithChecksum(dst, data)
}

// A TFRecord masks each CRC-32C by rotating it to the right and adding a constant.
const (
	maskRotation = 15
	maskDelta    = 0xa282ead8
)

// appendWithChecksum appends data and its masked CRC-32C.
func appendWithChecksum(dst, data []byte) []byte {
	crc := crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli))
	masked := bits.RotateLeft32(crc, -maskRotation) + maskDelta
	dst = append(dst, data...)
	return binary.LittleEndian.AppendUint32(dst, masked)
}
