package agent

import (
	"cmp"
	"fmt"
	"math"
	"reflect"
	"runtime"
	"strings"

	"github.com/allot-sched/allot/internal/seed"
	"github.com/allot-sched/allot/job"
)

// A hasher hashes a value of any type by its contents.
//
// The hash of a zero or empty value is 0. The hash of a struct is the sum, over its exported fields
// that are not zero, of a hash of the field's name and value. So the order of the fields does not
// matter, nor whether they are in an embedded struct. A field's name is its yaml key if it has one,
// and otherwise its name in Go. The tag `fingerprint:"-"` leaves a field out.
//
// An interface is hashed by its dynamic type's name and its value, and a function by its name alone.
// What such values keep in unexported fields or captured variables must also be in an exported field.
type hasher struct {
	roundFloats bool // This makes floating-point numbers count only to the precision of a float32.

	fields   map[reflect.Type][]hashedField // This caches the fields of each type of struct.
	pointers map[typedPointer]uint64        // This caches the hash of what each pointer points to.
}

// A hashedField is a field of a struct that adds to the struct's hash.
type hashedField struct {
	index    int
	nameHash uint64
	embedded bool
}

// A typedPointer identifies a value in memory. The type tells a struct from its first field.
type typedPointer struct {
	address uintptr
	typ     reflect.Type
}

func newHasher(roundFloats bool) *hasher {
	return &hasher{
		roundFloats: roundFloats,
		fields:      map[reflect.Type][]hashedField{},
		pointers:    map[typedPointer]uint64{},
	}
}

// hash returns the hash of a value. What the value points to must stay alive and unchanged while h is in use.
func (h *hasher) hash(value any) uint64 {
	return h.hashValue(reflect.ValueOf(value))
}

func (h *hasher) hashValue(v reflect.Value) uint64 {
	if v.Kind() == reflect.Struct {
		return h.hashStruct(v)
	}
	if v.IsZero() {
		return 0
	}
	switch {
	case v.CanInt():
		return uint64(v.Int())
	case v.CanUint():
		return v.Uint()
	case v.CanFloat() && h.roundFloats:
		return roundedBits(v.Float())
	case v.CanFloat():
		return math.Float64bits(v.Float())
	}
	switch v.Kind() {
	case reflect.Bool:
		return 1
	case reflect.String:
		return seed.Text(v.String())
	case reflect.Slice, reflect.Array:
		return h.hashList(v)
	case reflect.Map:
		return h.hashMap(v)
	case reflect.Pointer:
		return h.hashPointer(v)
	case reflect.Interface:
		return seed.Mix(seed.Text(v.Elem().Type().String()), h.hashValue(v.Elem()))
	case reflect.Func:
		return seed.Text(runtime.FuncForPC(v.Pointer()).Name())
	}
	panic(fmt.Sprintf("allot: a %v has no fingerprint; tag its field with `fingerprint:\"-\"`", v.Type()))
}

// roundedBits returns the bits of a number that is rounded to the precision of a float32.
func roundedBits(x float64) uint64 {
	return uint64(math.Float32bits(float32(x)))
}

func (h *hasher) hashStruct(v reflect.Value) (sum uint64) {
	for _, field := range h.fieldsOf(v.Type()) {
		hash := h.hashValue(v.Field(field.index))
		switch {
		case field.embedded:
			sum += hash
		case hash != 0:
			sum += seed.Mix(field.nameHash, hash)
		}
	}
	return sum
}

// fieldsOf returns the fields of a struct that add to its hash.
func (h *hasher) fieldsOf(t reflect.Type) []hashedField {
	fields, ok := h.fields[t]
	if ok {
		return fields
	}
	for i := range t.NumField() {
		field := t.Field(i)
		embedded := field.Anonymous && field.Type.Kind() == reflect.Struct
		// One speed curve can be held in several ways, so it counts by the speeds on its class's frontier.
		isCurve := field.Type == reflect.TypeFor[job.Curve]()
		if !field.IsExported() && !embedded || isCurve || field.Tag.Get("fingerprint") == "-" {
			continue
		}
		key, _, _ := strings.Cut(field.Tag.Get("yaml"), ",")
		name := cmp.Or(strings.TrimPrefix(key, "-"), field.Name)
		fields = append(fields, hashedField{index: i, nameHash: seed.Text(name), embedded: embedded})
	}
	h.fields[t] = fields
	return fields
}

func (h *hasher) hashList(v reflect.Value) (hash uint64) {
	for i := range v.Len() {
		hash = seed.Mix(hash, h.hashValue(v.Index(i)))
	}
	return hash
}

// hashMap sums over the entries of a map, so that their order does not matter.
func (h *hasher) hashMap(v reflect.Value) (sum uint64) {
	for key, value := range v.Seq2() {
		sum += seed.Mix(h.hashValue(key), h.hashValue(value))
	}
	return sum
}

func (h *hasher) hashPointer(v reflect.Value) uint64 {
	key := typedPointer{v.Pointer(), v.Type()}
	if hash, ok := h.pointers[key]; ok {
		return hash
	}
	h.pointers[key] = 0 // This entry ends a cycle of pointers.
	hash := seed.Mix(h.hashValue(v.Elem()))
	h.pointers[key] = hash
	return hash
}
