package agent

import (
	"github.com/allot-sched/allot/internal/seed"
	"github.com/allot-sched/allot/job"
)

// Fingerprints tell whether two problems are the same, wherever their files are.
//
// They cover every exported field of a problem, of its settings and of its jobs, but for
// the few that are left out below. A field that holds its zero value adds nothing, so a new
// field leaves the fingerprints of stored runs as they are until somebody sets that field.
type Fingerprints struct {
	// Version says how the fingerprints were computed. It is 0 for those of format version 1.
	Version int `json:"version,omitempty"`

	Settings uint64 `json:"settings,string"`
	Jobs     uint64 `json:"jobs,string"`
	Speeds   uint64 `json:"speeds,string"`
}

const fingerprintVersion = 2

// Fingerprints returns the fingerprints of the problem.
func (p *Problem) Fingerprints() Fingerprints {
	// Numbers that were read count exactly. Numbers that were computed count to
	// about seven digits, because their last bits depend on the processor.
	exact := newHasher(false)
	rounded := newHasher(true)

	f := Fingerprints{Version: fingerprintVersion, Settings: exact.hash(p.settingsOnly())}
	classes := map[*job.Class]uint64{nil: 0}
	hashClass := func(c *job.Class) uint64 {
		if _, ok := classes[c]; !ok {
			classes[c] = rounded.hash(withoutSerial(*c))
		}
		return classes[c]
	}
	for _, part := range p.Parts {
		f.Jobs = seed.Mix(f.Jobs, uint64(len(part.Jobs)))
		for _, j := range part.Jobs {
			f.Jobs = seed.Mix(f.Jobs, exact.hash(withoutLine(*j.Record)), rounded.hash(withoutRecordOrSize(j)))
			f.Speeds = seed.Mix(f.Speeds, hashClass(j.Class), roundedBits(j.Work), roundedBits(j.Duration))
			for _, alternative := range j.Alternatives {
				f.Speeds = seed.Mix(f.Speeds, hashClass(alternative.Class))
			}
		}
	}
	for _, other := range p.Others {
		theirs := other.Fingerprints()
		f.Settings = seed.Mix(f.Settings, theirs.Settings)
		f.Jobs = seed.Mix(f.Jobs, theirs.Jobs)
		f.Speeds = seed.Mix(f.Speeds, theirs.Speeds)
	}
	return f
}

// settingsOnly returns the problem without the fields that the fingerprint of its settings leaves out.
func (p *Problem) settingsOnly() Problem {
	settings := *p

	// The jobs and their speeds have fingerprints of their own.
	settings.Parts = nil
	settings.Speeds = nil
	settings.Others = nil

	// These fields follow from the jobs and the other settings, or only describe them.
	settings.Config.Prior = nil
	settings.Fitted = nil
	settings.Scenario = ""
	settings.Generated = false

	// These fields change how a run starts and is judged, but not what there is to learn.
	settings.General = nil
	settings.ValidationJobs = 0
	return settings
}

// withoutSerial returns a class without its serial number, which depends on what else the program has done.
func withoutSerial(c job.Class) job.Class {
	c.Serial = 0
	return c
}

// withoutLine returns a record without its line number, which changes when a file is merely laid out differently.
func withoutLine(r job.Record) job.Record {
	r.Line = 0
	return r
}

// withoutRecordOrSize returns a job without the fields that [Problem.Fingerprints] hashes separately.
func withoutRecordOrSize(j job.Job) job.Job {
	j.Record = nil
	j.Class = nil
	j.Alternatives = nil
	j.Work = 0
	j.Duration = 0
	return j
}

// Match reports whether these are the fingerprints of a problem. Unlike a comparison
// with [Problem.Fingerprints], Match also knows the fingerprints of earlier format versions.
func (f Fingerprints) Match(p *Problem) bool {
	return f.changeIn(p) == ""
}

// changeIn names the part of a problem that differs from what was fingerprinted. It returns "" if no part differs.
func (f Fingerprints) changeIn(p *Problem) string {
	var now Fingerprints
	if f.Version == fingerprintVersion {
		now = p.Fingerprints()
	} else {
		now = version1Fingerprints(p)
	}
	switch {
	case f.Settings != now.Settings:
		return "the scenario's settings"
	case f.Jobs != now.Jobs:
		return "the jobs of the traces"
	case f.Speeds != now.Speeds:
		return "the speeds or sizes of the jobs"
	}
	return ""
}

// hashWithoutSeed returns a hash that two runs share if their learning differs only in its seed.
// The start is the policy that is fine-tuned, or nil. Two starts may differ in their seeds too.
func hashWithoutSeed(l Learning, start *Policy) uint64 {
	l.Seed = 0
	h := newHasher(false)
	if start == nil {
		return h.hash(l)
	}
	return seed.Mix(h.hash(l), start.Hyperparameters, h.hash(start.Inputs))
}
