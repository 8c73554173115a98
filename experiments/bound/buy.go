package bound

import "math"

// A market sells work to one job at a time.
type market struct {
	intervals []interval
	steps     int

	// The job's basket: the cheapest lots that cover its work, dearest on top.
	lots       []lot
	work, paid float64
}

// A lot is work at one price: one step of the hull, for one interval.
type lot struct{ unitPrice, work float64 }

// A purchase is a job's way to finish: until when, and up to what unit price.
type purchase struct{ cost, until, limit float64 }

// buy returns the least that a job's JCT and payment can add up to, and books
// what it buys. It tries each interval as the one to finish in. More time brings
// more lots, which push the dearest out of the basket.
func (m *market) buy(b *buyer) float64 {
	for m.intervals[b.interval].end <= b.start {
		b.interval++
	}
	m.lots, m.work, m.paid = m.lots[:0], 0, 0
	best := purchase{cost: math.Inf(1)}
	for i := b.interval; i < len(m.intervals) && m.intervals[i].start-b.submit < best.cost; i++ {
		v := &m.intervals[i]
		from, hull := max(v.start, b.start), b.menu.hull(v.direction)
		length := v.end - from
		if i == len(m.intervals)-1 {
			length = 2 * b.work / b.menu.peak
		}

		// While it is finishing, a job also pays for its own time. That sets its
		// pace, and the unit price above which it would rather take longer.
		pace, worth := &hull[0], math.Inf(1)
		for k := range hull {
			if w := (1 + v.scale*hull[k].toPrice) / hull[k].toSpeed; w < worth {
				pace, worth = &hull[k], w
			} else if w > worth {
				break
			}
		}
		hurried := m.work < b.work || m.lots[0].unitPrice > worth
		for k := range hull {
			unitPrice := v.scale * hull[k].unitPrice
			if m.steps++; (unitPrice > worth || !hurried) && m.work >= b.work && unitPrice >= m.lots[0].unitPrice {
				break
			}
			m.add(lot{unitPrice, length * hull[k].speed})
		}
		if m.trim(b.work, worth); m.work < b.work {
			continue
		}
		spare := min((m.work-b.work)/pace.toSpeed, length)
		if until := from + length - spare; hurried {
			if cost := until - b.submit + m.paid - spare*v.scale*pace.toPrice; cost < best.cost {
				best = purchase{cost, until, max(worth, m.lots[0].unitPrice)}
			}
		}
		m.trim(b.work, math.Inf(-1))
	}
	m.book(b, best)
	return best.cost
}

// book records a purchase. Of the lots at its very limit, a part may be enough.
func (m *market) book(b *buyer, p purchase) {
	var below, marginal float64
	each := func(do func(v *interval, s *step, work float64, atLimit bool)) {
		for i := b.interval; i < len(m.intervals) && m.intervals[i].start < p.until; i++ {
			v := &m.intervals[i]
			hull, length := b.menu.hull(v.direction), min(v.end, p.until)-max(v.start, b.start)
			for k := 0; k < len(hull) && v.scale*hull[k].unitPrice <= p.limit; k++ {
				do(v, &hull[k], length*hull[k].speed, v.scale*hull[k].unitPrice == p.limit)
			}
		}
	}
	each(func(_ *interval, _ *step, work float64, atLimit bool) {
		if atLimit {
			marginal += work
		} else {
			below += work
		}
	})
	each(func(v *interval, s *step, work float64, atLimit bool) {
		if atLimit && work > 0 {
			work *= max(b.work-below, 0) / marginal
		}
		v.used[0] += work * s.unitUse[0]
		v.used[1] += work * s.unitUse[1]
	})
}

func (m *market) add(l lot) {
	m.work, m.paid = m.work+l.work, m.paid+l.work*l.unitPrice
	i := len(m.lots)
	for m.lots = append(m.lots, l); i > 0 && m.lots[(i-1)/2].unitPrice < l.unitPrice; i = (i - 1) / 2 {
		m.lots[i] = m.lots[(i-1)/2]
	}
	m.lots[i] = l
}

// trim gives back work beyond what is needed, dearest first, while its unit price is above a limit.
func (m *market) trim(needed, limit float64) {
	for m.work > needed && m.lots[0].unitPrice > limit {
		top := &m.lots[0]
		if excess := m.work - needed; top.work > excess || len(m.lots) == 1 {
			top.work, m.work, m.paid = top.work-excess, needed, m.paid-excess*top.unitPrice
			return
		}
		m.work, m.paid = max(m.work-top.work, needed), m.paid-top.work*top.unitPrice
		m.dropTop()
	}
}

// dropTop is container/heap's Pop, without its allocation for each lot.
func (m *market) dropTop() {
	n := len(m.lots) - 1
	last, i := m.lots[n], 0
	for child := 1; child < n; i, child = child, 2*child+1 {
		if child+1 < n && m.lots[child+1].unitPrice > m.lots[child].unitPrice {
			child++
		}
		if m.lots[child].unitPrice <= last.unitPrice {
			break
		}
		m.lots[i] = m.lots[child]
	}
	m.lots[i] = last
	m.lots = m.lots[:n]
}
