package batcher

import "bronzed/schemas"

// Encoded is rows of all lanes on their way to a batch: a worker encodes them, and the batch
// appends them. It is recycled, and not safe for concurrent use.
type Encoded struct {
	batcher  *Batcher
	segments []segment // for each lane
	census   schemas.Census
	scratch  column
}

// NewEncoded returns an Encoded with no rows.
func (b *Batcher) NewEncoded() *Encoded {
	if spare, found := b.spare.Get().(*Encoded); found {
		return spare
	}
	e := &Encoded{batcher: b}
	for _, format := range b.formats {
		e.segments = append(e.segments, segment{format: format})
	}
	return e
}

// Add encodes rows, and keeps nothing that points into them.
func (e *Encoded) Add(rows *schemas.Rows) {
	e.census.Add(&rows.Census)
	for i := range rows.Lanes {
		block := &rows.Lanes[i]
		if block.Len > 0 {
			e.segments[i].add(block, &e.scratch)
		}
	}
}

// Memory is what the rows and their buffers take.
func (e *Encoded) Memory() int64 {
	size := e.scratch.memory()
	for i := range e.segments {
		size += e.segments[i].memory()
	}
	return int64(size)
}

// IsFull reports whether another portion of rows might be more than a batch should get at a time.
func (e *Encoded) IsFull() bool {
	var size int64
	for i := range e.segments {
		size += e.segments[i].size
	}
	return size > 0 && size+int64(e.batcher.PortionBytes()) > e.batcher.encodedBytes()
}

// Finish compresses what is ready for that. No rows may be added after it.
func (e *Encoded) Finish() {
	for i := range e.segments {
		e.segments[i].finish()
	}
}

// Release hands the buffers back for reuse. Those that a large row has stretched are not worth keeping.
// Nor are those of many lanes, each of which has at some time had all rows to itself.
func (e *Encoded) Release() {
	if e.scratch.memory() > largestKeptBuffer {
		e.scratch = column{}
	}
	kept := 0
	for i := range e.segments {
		s := &e.segments[i]
		s.reset()
		memory := s.memory()
		if kept+memory > largestKeptBuffer {
			*s = segment{format: s.format}
			continue
		}
		kept += memory
	}
	e.census = schemas.Census{}
	e.batcher.spare.Put(e)
}
