package impact

import (
	"cmp"
	"fmt"
	"math/bits"
	"slices"

	"github.com/allot-sched/allot/env"
	"github.com/allot-sched/allot/experiments"
	"github.com/allot-sched/allot/internal/human"
)

// A Group sums up some jobs.
type Group struct {
	Name string
	Jobs int

	// Sooner and Later count the jobs whose completion times change noticeably. See [NoticeableShare].
	Sooner, Later int

	Before, After Totals
}

// A job's completion time changes noticeably if it changes by more than both of these.
const (
	NoticeableShare   = 0.1
	NoticeableSeconds = 300
)

// Totals are sums over some jobs, in seconds.
type Totals struct {
	JCT, Wait, GPUSeconds float64
}

func (t *Totals) add(r *env.Result) {
	t.JCT += r.JCT()
	t.Wait += r.Wait
	t.GPUSeconds += r.GPUSeconds
}

func (g *Group) add(c Case) {
	g.Jobs++
	g.Before.add(c.Before)
	g.After.add(c.After)
	switch noticeable := max(NoticeableShare*c.Before.JCT(), NoticeableSeconds); {
	case c.Delay() > noticeable:
		g.Later++
	case c.Delay() < -noticeable:
		g.Sooner++
	}
}

// Mean divides one of the group's totals by its number of jobs.
func (g *Group) Mean(total float64) float64 {
	return total / float64(g.Jobs)
}

// Change returns the relative change in the group's mean JCT, which is below 0 if the group gains.
func (g *Group) Change() float64 {
	return g.After.JCT/g.Before.JCT - 1
}

// GPUChange returns the relative change in the GPU time that the group holds.
func (g *Group) GPUChange() float64 {
	if g.Before.GPUSeconds == 0 {
		return 0
	}
	return g.After.GPUSeconds/g.Before.GPUSeconds - 1
}

// Saved returns the seconds by which the group's jobs finish sooner, all together.
func (g *Group) Saved() float64 {
	return g.Before.JCT - g.After.JCT
}

// Loses reports whether the group's mean JCT rises by more than a tie allows.
func (g *Group) Loses() bool {
	return g.Change() > experiments.TieMargin
}

// A Breakdown divides the jobs by one of their properties.
type Breakdown struct {
	By string

	// Groups are in order of size if By is size or length. Otherwise the group that fares worst is first.
	Groups []Group
}

// The values of [Breakdown.By].
const (
	ByAccount   = "account"
	ByUser      = "user"
	ByPartition = "partition"
	BySize      = "size"
	ByLength    = "length"
)

// Unnamed is the name of the group of the jobs that lack a property.
const Unnamed = "(none)"

func breakdownsOf(cases []Case) []Breakdown {
	all := []Breakdown{
		byName(ByAccount, cases, func(c Case) string { return c.Job.Record.Account }),
		byName(ByUser, cases, func(c Case) string { return c.Job.Record.User }),
		byName(ByPartition, cases, func(c Case) string { return c.Job.Record.Partition }),
		byRank(BySize, cases, func(c Case) (int, string) { return SizeClass(c.Job.RequestedGPUs()) }),
		byRank(ByLength, cases, lengthClass),
	}
	return slices.DeleteFunc(all, func(b Breakdown) bool { return len(b.Groups) < 2 })
}

func byName(by string, cases []Case, nameOf func(Case) string) Breakdown {
	b := Breakdown{By: by}
	index := map[string]int{}
	for _, c := range cases {
		name := cmp.Or(nameOf(c), Unnamed)
		if _, ok := index[name]; !ok {
			index[name] = len(b.Groups)
			b.Groups = append(b.Groups, Group{Name: name})
		}
		b.Groups[index[name]].add(c)
	}
	slices.SortStableFunc(b.Groups, func(a, b Group) int { return cmp.Compare(b.Change(), a.Change()) })
	return b
}

// byRank is like byName for classes that have an order. The function classOf returns a small rank and its name.
func byRank(by string, cases []Case, classOf func(Case) (rank int, name string)) Breakdown {
	var groups []Group
	for _, c := range cases {
		rank, name := classOf(c)
		for len(groups) <= rank {
			groups = append(groups, Group{})
		}
		groups[rank].Name = name
		groups[rank].add(c)
	}
	return Breakdown{By: by, Groups: slices.DeleteFunc(groups, func(g Group) bool { return g.Jobs == 0 })}
}

// SizeClass returns the rank and the name of the class of jobs that request a number of GPUs.
// The classes are 1, 2, 3 to 4, 5 to 8, and so on.
func SizeClass(gpus int) (rank int, name string) {
	if gpus == 0 {
		return 0, "no GPU"
	}
	rank = 1 + bits.Len(uint(gpus-1))
	most := 1 << (rank - 1)
	switch most {
	case 1:
		return rank, "1 GPU"
	case 2:
		return rank, "2 GPUs"
	}
	return rank, fmt.Sprintf("%d to %d GPUs", most/2+1, most)
}

// lengthClass puts jobs together by how long they run today.
func lengthClass(c Case) (rank int, name string) {
	const minute, hour = 60, 3600
	switch running := c.Before.JCT() - c.Before.Wait; {
	case running < 10*minute:
		return 0, "under 10 min"
	case running < hour:
		return 1, "10 min to 1 h"
	case running < 8*hour:
		return 2, "1 to 8 h"
	}
	return 3, "over 8 h"
}

const (
	periods       = 4
	minPeriodJobs = 25
)

// periodsOf divides the jobs of one episode into consecutive periods with equal numbers of jobs.
func periodsOf(cases []Case) []Group {
	if len(cases) < periods*minPeriodJobs {
		return nil
	}
	begin := cases[0].Job.Submit
	unit := human.UnitFor(cases[len(cases)-1].Job.Submit - begin)
	at := func(c Case) string { return human.Number((c.Job.Submit - begin) / unit.Seconds) }
	groups := make([]Group, periods)
	for i := range groups {
		part := cases[i*len(cases)/periods : (i+1)*len(cases)/periods]
		groups[i].Name = fmt.Sprintf("%s to %s %s", at(part[0]), at(part[len(part)-1]), unit.Symbol)
		for _, c := range part {
			groups[i].add(c)
		}
	}
	return groups
}
