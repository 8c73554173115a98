package profile

import (
	"cmp"
	"fmt"
	"os"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/allot-sched/allot/fault"
)

// These field numbers come from Paddle's profiler.proto. A profile is a list of events.
const (
	profileEvents = 1
	eventName     = 1
	eventStart    = 2
	eventDetail   = 9
)

// markerEventName is the name of the events that mark the phases of training.
const markerEventName = "marker/compute/MarkerCUDA"

// A phase is the detail of a marker event. It says which pass begins or ends.
type phase string

const (
	forwardBegins  phase = "marker_forward_B"
	backwardBegins phase = "marker_backward_B"
)

const maxProfileBytes = 1 << 30

// A marker is an event that marks a phase of training.
type marker struct {
	start uint64 // start is a Unix time in nanoseconds.
	phase phase
}

// readForwardPasses returns the forward passes in one rank's profile, in order of time.
func readForwardPasses(path string) ([]forwardPass, error) {
	if info, err := os.Stat(path); err == nil && info.Size() > maxProfileBytes {
		return nil, fmt.Errorf("%s is %w of 1 GiB; profile fewer steps", path, fault.ErrLimit)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	markers, err := parseMarkers(data)
	if err != nil {
		return nil, fmt.Errorf("%s is cut short, or is not one of Paddle's profiles: %w", path, err)
	}
	slices.SortStableFunc(markers, func(a, b marker) int { return cmp.Compare(a.start, b.start) })

	var passes []forwardPass
	inFlight := 0
	for _, m := range slices.Compact(markers) {
		switch m.phase {
		case forwardBegins:
			passes = append(passes, forwardPass{start: m.start, inFlight: inFlight})
			inFlight++
		case backwardBegins:
			inFlight--
		}
	}
	return passes, nil
}

// parseMarkers returns the marker events of an encoded profile.
func parseMarkers(profile []byte) ([]marker, error) {
	var markers []marker
	for len(profile) > 0 {
		field, rest, err := cutField(profile)
		if err != nil {
			return nil, err
		}
		profile = rest
		if field.number != profileEvents {
			continue
		}
		m, isMarker, err := parseEvent(field.data)
		if err != nil {
			return nil, err
		}
		if isMarker {
			markers = append(markers, m)
		}
	}
	return markers, nil
}

// parseEvent decodes an event, and reports whether the event is a marker.
func parseEvent(event []byte) (m marker, isMarker bool, err error) {
	var name, detail []byte
	for len(event) > 0 {
		field, rest, err := cutField(event)
		if err != nil {
			return marker{}, false, err
		}
		event = rest
		switch field.number {
		case eventName:
			name = field.data
		case eventStart:
			m.start = field.varint
		case eventDetail:
			detail = field.data
		}
	}
	if string(name) != markerEventName {
		return marker{}, false, nil
	}
	m.phase = phase(detail)
	return m, true, nil
}

// A protoField is one field of a protocol buffer message. Its value is in varint or in
// data. A field of any other wire type is left as the zero protoField.
type protoField struct {
	number protowire.Number
	varint uint64
	data   []byte
}

// cutField returns the first field of a message, and the bytes after that field.
func cutField(message []byte) (field protoField, rest []byte, err error) {
	number, wireType, length := protowire.ConsumeField(message)
	if length < 0 {
		return protoField{}, nil, protowire.ParseError(length)
	}
	// ConsumeField has checked the whole field, so decoding its parts cannot fail.
	_, _, tagLength := protowire.ConsumeTag(message)
	value := message[tagLength:]
	switch wireType {
	case protowire.VarintType:
		field.number = number
		field.varint, _ = protowire.ConsumeVarint(value)
	case protowire.BytesType:
		field.number = number
		field.data, _ = protowire.ConsumeBytes(value)
	}
	return field, message[length:], nil
}
