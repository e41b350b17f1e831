package batcher

import "slices"

// slabs holds the compressed pages of a column chunk. One buffer for all would be copied each time that it grew.
type slabs struct {
	all     [][]byte
	current int // those before it are full
	memory  int
}

const largestSlab = 256 << 10

// keep returns a copy of a page, which is valid until reset.
func (s *slabs) keep(page []byte) []byte {
	for s.current < len(s.all) && cap(s.all[s.current])-len(s.all[s.current]) < len(page) {
		s.current++
	}
	if s.current == len(s.all) {
		size := max(len(page), min(s.memory/4, largestSlab))
		s.all = append(s.all, make([]byte, 0, size))
		s.memory += size
	}

	start := len(s.all[s.current])
	s.all[s.current] = append(s.all[s.current], page...)
	return s.all[s.current][start:]
}

// adopt is keep for a huge page, which it takes over to spare a copy.
func (s *slabs) adopt(page []byte) []byte {
	s.current = len(s.all)
	s.all = append(s.all, page)
	s.memory += cap(page)
	return page
}

// reset keeps the memory for the next row group, but for that of large pages, which are rare.
func (s *slabs) reset() {
	s.all = slices.DeleteFunc(s.all, func(slab []byte) bool { return cap(slab) > largestSlab })
	s.current = 0
	s.memory = 0
	for i, slab := range s.all {
		s.all[i] = slab[:0]
		s.memory += cap(slab)
	}
}
