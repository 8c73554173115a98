package bound

// An item is the work that one segment of a hull yields in one interval.
type item struct {
	unitPrice float64
	work      float64
}

// A knapsack holds the items that a job has taken. Any part of an item can be given back.
type knapsack struct {
	// items is a binary heap with the highest unit price first. It does not use
	// container/heap, which would allocate for each item.
	items []item

	work    float64 // work is the sum of the items' work.
	payment float64 // payment is the sum of the items' prices.
}

// reset empties the knapsack, and keeps its memory.
func (k *knapsack) reset() {
	*k = knapsack{items: k.items[:0]}
}

// highestPrice returns the highest unit price of any item. There must be an item.
func (k *knapsack) highestPrice() float64 { return k.items[0].unitPrice }

// add takes an item.
func (k *knapsack) add(it item) {
	k.work += it.work
	k.payment += it.work * it.unitPrice

	// Move the new item up from the end of the heap, past every cheaper parent.
	i := len(k.items)
	k.items = append(k.items, it)
	for i > 0 {
		parent := (i - 1) / 2
		if k.items[parent].unitPrice >= it.unitPrice {
			break
		}
		k.items[i] = k.items[parent]
		i = parent
	}
	k.items[i] = it
}

// trim gives back work beyond what is needed, dearest first. It keeps all the work whose
// unit price is at most keepUpTo.
func (k *knapsack) trim(needed, keepUpTo float64) {
	for k.work > needed && k.highestPrice() > keepUpTo {
		dearest := &k.items[0]
		surplus := k.work - needed

		// The last item always stays, even if rounding makes the surplus seem to cover it.
		if dearest.work > surplus || len(k.items) == 1 {
			dearest.work -= surplus
			k.work = needed
			k.payment -= surplus * dearest.unitPrice
			return
		}
		k.work = max(k.work-dearest.work, needed)
		k.payment -= dearest.work * dearest.unitPrice
		k.popDearest()
	}
}

// popDearest removes the first item from the heap. It leaves the sums to its caller.
func (k *knapsack) popDearest() {
	// Move the last item down from the top of the heap, past every dearer child.
	n := len(k.items) - 1
	last := k.items[n]
	i := 0
	for child := 1; child < n; child = 2*i + 1 {
		if child+1 < n && k.items[child+1].unitPrice > k.items[child].unitPrice {
			child++
		}
		if k.items[child].unitPrice <= last.unitPrice {
			break
		}
		k.items[i] = k.items[child]
		i = child
	}
	k.items[i] = last
	k.items = k.items[:n]
}
