package sweep

import (
	"testing"

	"github.com/allot-sched/allot/agent"
	"github.com/allot-sched/allot/internal/fixture"
	"github.com/allot-sched/allot/settings"
)

// keyWith returns the training key of an empty problem with one setting changed.
func keyWith(t *testing.T, field settings.Field) key {
	value := "3"
	if len(field.Choices) > 0 {
		value = field.Choices[0]
	}
	var o agent.Options
	fixture.Check(t, settings.Apply([]settings.Assignment{{Key: field.Key, Values: []string{value}}}, &o))
	return fixture.Must(trainingKey(&agent.Problem{}, o))
}

func TestEverySettingButTheHardwareChangesTheKey(t *testing.T) {
	plain := fixture.Must(trainingKey(&agent.Problem{}, agent.Options{}))
	for _, field := range settings.Fields(&agent.Learning{}, &agent.Budget{}) {
		if keyWith(t, field) == plain {
			t.Errorf("the setting %s does not change the key", field.Key)
		}
	}
	for _, field := range settings.Fields(&agent.Hardware{}) {
		if keyWith(t, field) != plain {
			t.Errorf("the setting %s changes the key", field.Key)
		}
	}
}
