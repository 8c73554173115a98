// Package bound computes a mean job completion time (JCT) that no scheduler can beat,
// not even one that knows the future. The method is Lagrangian relaxation.
//
// # The relaxed problem
//
// The package first makes scheduling easier than it is in the simulator. Each of these
// changes only adds to the schedules that are possible, so none can raise the least JCT:
//
//   - Only the cluster's total CPUs and GPUs count, and not the nodes that hold them.
//   - A shape runs at its [job.Curve.Ceiling], which no placement of the shape exceeds.
//   - A job may change its shape, pause and resume at any instant, and at no cost.
//
// Two delays remain, since no scheduler can avoid them. A job waits for the first slot
// boundary at or after its submission, and then spends one restart time on starting.
//
// What is left is this problem. Job j is submitted at a(j), and must do its work W(j)
// between its earliest start and its finish T(j). At time t it uses the resources u(j,t).
// With C for the cluster's capacity:
//
//	minimise    sum over j of T(j) - a(j)
//	subject to  sum over j of u(j,t) <= C, at every time t
//
// # Why prices give a lower bound
//
// Only the capacity ties the jobs together. Choose any prices p(t) >= 0 for a CPU-second
// and a GPU-second at each time t. Prices are counted in seconds of JCT. Let
//
//	payment(j) = integral over t of p(t)·u(j,t)
//	V          = integral over t of p(t)·C
//
// A schedule never uses more than the capacity, so its payments add up to at most V.
// Therefore, for every schedule,
//
//	total JCT >= total JCT + (sum over j of payment(j)) - V
//	           = (sum over j of T(j) - a(j) + payment(j)) - V
//	          >= (sum over j of best(j)) - V
//
// Here best(j) is the least value of T(j) - a(j) + payment(j) that job j could reach if it
// had the cluster to itself. The last line does not depend on the schedule, so it is a
// lower bound. It is called the dual value of the prices.
//
// The argument needs only two things. The prices must not be negative, and best(j) must be
// a true minimum. It does not need good prices: poor prices give a low bound, never a wrong one.
//
// # One job's minimum
//
// Time is cut into intervals, each with constant prices. Within an interval a job may mix
// shapes and idleness, so the least that it can pay a second for a speed is the lower
// convex hull of its shapes' points (speed, price), together with the origin. A segment
// of that hull which adds the speed s and the price q, used for d seconds, yields s*d work
// at a unit price of q/s.
//
// For a given finish time, the job pays least by taking the work with the lowest unit prices
// from all earlier intervals and segments, until it has W(j). That is a fractional knapsack,
// for which the greedy choice is exact. Since the hull is convex, the choice never takes a
// segment without the segments before it.
//
// That leaves the finish time. Each interval is tried as the one in which the job finishes.
// There, a second of running at a speed s and a price q costs 1 + q, since the second also
// adds to the JCT. So work that is done by finishing later has the unit price
//
//	breakEven = minimum over the hull's corners of (1 + q) / s
//
// The cost is a convex function of the finish time within the interval. It falls for as long
// as a later finish replaces work that is dearer than breakEven, and it rises after that.
// The best finish is at that turning point, or else at the nearer end of the interval.
//
// # Several pools
//
// Each pool has its own capacity, and so its own prices. A job is in one pool at any instant, so
// what it can mix within an interval is the shapes of all its pools, each at its own pool's
// prices. The hull is that of all those points, and the rest of the argument is unchanged.
//
// # The search for prices
//
// Each round computes the dual value, and then raises the prices where the jobs together
// use more than the capacity and lowers them elsewhere. The result is the highest dual
// value of any round, divided by the number of jobs.
//
// The tests compare the bound with an exhaustive search on small cases, and with the
// scores of the heuristics and of policies that try to cheat.
package bound
