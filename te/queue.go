package te

// cost orders paths by first, and those that tie by second.
type cost struct{ first, second float64 }

func (c cost) plus(d cost) cost { return cost{c.first + d.first, c.second + d.second} }

func (c cost) less(d cost) bool {
	return c.first < d.first || c.first == d.first && c.second < d.second
}

type entry struct {
	cost cost
	node NodeID
}

// queue is a binary min-heap. container/heap would allocate on every push.
type queue []entry

func (q *queue) push(e entry) {
	heap := append(*q, e)
	for i := len(heap) - 1; i > 0; {
		parent := (i - 1) / 2
		if !heap[i].cost.less(heap[parent].cost) {
			break
		}
		heap[i], heap[parent] = heap[parent], heap[i]
		i = parent
	}
	*q = heap
}

func (q *queue) pop() entry {
	heap := *q
	least, last := heap[0], len(heap)-1
	heap[0], heap = heap[last], heap[:last]
	for i, child := 0, 1; child < last; i, child = child, 2*child+1 {
		if child+1 < last && heap[child+1].cost.less(heap[child].cost) {
			child++
		}
		if !heap[child].cost.less(heap[i].cost) {
			break
		}
		heap[i], heap[child] = heap[child], heap[i]
	}
	*q = heap
	return least
}
