package job

import (
	"encoding/json"
	"fmt"
)

// storedModel is a measured model as JSON. Exactly one of its curves is set.
type storedModel struct {
	Name      string    `json:"name"`
	Worker    Resources `json:"worker"`
	PS        Resources `json:"ps"`
	Max       Shape     `json:"max"`
	Work      float64   `json:"work"`
	Assumable bool      `json:"assumable"`

	Table  *storedTable `json:"table,omitempty"`
	Pollux *polluxCurve `json:"pollux,omitempty"`
}

type storedTable struct {
	Max    Shape     `json:"max"`
	Speeds []float64 `json:"speeds"`
}

// EncodeSpeeds returns models that [ReadSpeeds] made as JSON, so that a policy can carry them.
func EncodeSpeeds(models Catalog) (json.RawMessage, error) {
	var all []storedModel
	for _, name := range models.Names() {
		m := models[name]
		stored := storedModel{Name: m.Name, Worker: m.Worker, PS: m.PS, Max: m.Max, Work: m.Work, Assumable: m.Assumable}
		switch curve := m.Curve.(type) {
		case *Table:
			stored.Table = &storedTable{curve.max, curve.speed}
		case *polluxCurve:
			stored.Pollux = curve
		default:
			return nil, fmt.Errorf("the speeds of %s are not measurements, and cannot be stored", name)
		}
		all = append(all, stored)
	}
	return json.Marshal(all)
}

// DecodeSpeeds is the inverse of [EncodeSpeeds].
func DecodeSpeeds(data json.RawMessage) (Catalog, error) {
	var all []storedModel
	if err := json.Unmarshal(data, &all); err != nil {
		return nil, err
	}
	models := Catalog{}
	for _, s := range all {
		m := &Model{Name: s.Name, Worker: s.Worker, PS: s.PS, Max: s.Max, Work: s.Work, Assumable: s.Assumable}
		switch t, p := s.Table, s.Pollux; {
		case t != nil && t.Max.Holds(Shape{Workers: 1}) && len(t.Speeds) == (t.Max.Workers+1)*(t.Max.PS+1):
			m.Curve = &Table{t.Max, t.Speeds}
		case p != nil && p.Most >= 1 && p.Most <= polluxGPUs:
			m.Curve = p
		default:
			return nil, fmt.Errorf("the stored speeds of %s are damaged", s.Name)
		}
		models[m.Name] = m
	}
	return models, nil
}
