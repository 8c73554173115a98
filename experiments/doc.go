// Package experiments sets up scenarios, plays policies on their held-out jobs,
// and says how sure the differences are.
//
// A [Scenario] names the cluster and the jobs. [Scenario.Load] reads it into a
// [Workload], which has a problem to train on and episodes to test on.
// [Workload.Compare] plays each [Entrant] on the test episodes beside the built-in
// heuristics, and returns an [Evaluation]. The example shows these steps.
//
// The subpackages build on an evaluation: summary puts it into words and tables,
// export writes it as CSV, report draws it, and sweep repeats it over many settings.
package experiments
