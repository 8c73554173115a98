package job

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/allot-sched/allot/job/goodput"
)

// A storedModel is a measured model as JSON. Exactly one of Table and Pollux is set,
// or else only Network is, which stands for all the models of that network.
type storedModel struct {
	Name      string    `json:"name"`
	GPUType   string    `json:"gpu_type,omitempty"`
	Worker    Resources `json:"worker"`
	PS        Resources `json:"ps"`
	Max       Shape     `json:"max"`
	Work      float64   `json:"work"`
	Assumable bool      `json:"assumable"`

	Table  *storedTable `json:"table,omitempty"`
	Pollux *polluxCurve `json:"pollux,omitempty"`

	Network *goodput.Network `json:"network,omitempty"`
}

// A storedTable is a [Table] as JSON.
type storedTable struct {
	Max    Shape     `json:"max"`
	Speeds []float64 `json:"speeds"`
}

// EncodeSpeeds returns models that [ReadSpeeds] made as JSON, so that a policy can carry them.
func EncodeSpeeds(models Catalog) (json.RawMessage, error) {
	var all []storedModel
	var networks []storedModel
	for _, key := range slices.Sorted(maps.Keys(models)) {
		m := models[key]
		if curve, ok := m.Curve.(*fixedBatchCurve); ok && len(curve.network.Tables) > 0 {
			if !slices.ContainsFunc(networks, func(s storedModel) bool { return s.Network == curve.network }) {
				networks = append(networks, storedModel{Name: curve.network.Name, Network: curve.network})
			}
			continue
		}
		stored := storedModel{
			Name:      m.Name,
			GPUType:   models.typeOf(key),
			Worker:    m.Worker,
			PS:        m.PS,
			Max:       m.Max,
			Work:      m.Work,
			Assumable: m.Assumable,
		}
		switch curve := m.Curve.(type) {
		case *Table:
			stored.Table = &storedTable{Max: curve.max, Speeds: curve.speeds}
		case *polluxCurve:
			stored.Pollux = curve
		default:
			return nil, fmt.Errorf("the speeds of %s are not measurements, and cannot be stored", m.Name)
		}
		all = append(all, stored)
	}
	return json.Marshal(append(networks, all...))
}

// DecodeSpeeds is the inverse of [EncodeSpeeds].
func DecodeSpeeds(data json.RawMessage) (Catalog, error) {
	var all []storedModel
	if err := json.Unmarshal(data, &all); err != nil {
		return nil, err
	}
	models := Catalog{}
	for _, stored := range all {
		if n := stored.Network; n != nil && n.Check() == nil {
			models.addNetwork(n, true)
			continue
		}
		curve, ok := stored.curve()
		if !ok {
			return nil, fmt.Errorf("the stored speeds of %s are damaged", stored.Name)
		}
		models.AddOn(stored.GPUType, &Model{
			Name:      stored.Name,
			Worker:    stored.Worker,
			PS:        stored.PS,
			Max:       stored.Max,
			Curve:     curve,
			Work:      stored.Work,
			Assumable: stored.Assumable,
		})
	}
	return models, nil
}

// curve returns the model's curve, and reports whether the curve is safe to index.
func (s *storedModel) curve() (Curve, bool) {
	if t := s.Table; t != nil && t.Max.Holds(Shape{Workers: 1}) && len(t.Speeds) == tableLength(t.Max) {
		return &Table{max: t.Max, speeds: t.Speeds}, true
	}
	if p := s.Pollux; p != nil && p.Most >= 1 && p.Most <= polluxGPUs {
		return p, true
	}
	return nil, false
}
