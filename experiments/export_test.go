package experiments

// These names let the tests, which are in package experiments_test, reach into this package.
var (
	Judge         = judge
	ParseScenario = parseScenario
)

// CompareAgain makes the comparisons anew from the rows' results and scores.
func (ev *Evaluation) CompareAgain() {
	ev.Comparisons = nil
	ev.compare()
}
