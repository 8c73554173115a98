// Package bid is Allot's default learned policy. Once a round, a network reads a
// row of features for each job and makes a [Bid] for the job, and an [Allocator]
// turns the bids into a plan. Every plan is feasible, for any number of jobs.
//
// A row starts with the built-in features, which [FeatureNames] lists. A program
// can add features of its own after them: see [Feature].
//
// [Tuned] bids by a formula with three constants, in place of a network.
package bid
