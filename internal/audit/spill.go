package audit

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
)

// position is a row's place in its partition.
type position struct {
	offset, row int64
}

func (p position) compare(other position) int {
	return cmp.Or(cmp.Compare(p.offset, other.offset), cmp.Compare(p.row, other.row))
}

// spill sorts a batch's rows by partition. A lane's files mix partitions, each
// in order, so a lane is dealt into one run per partition, and runs can be
// merged. Only the last block of each run stays in memory.
type spill struct {
	dir  string
	file *os.File // nil until a block is full
	size int64
	err  error // the first failure, after which runs are short
}

const blockBytes = 16 << 10

// run is the positions of one lane in one partition, ascending, each with a payload.
type run struct {
	spill  *spill
	blocks []extent
	tail   []byte
	last   position // valid unless the run is empty
}

type extent struct {
	at, size int64
}

func (r *run) empty() bool { return len(r.blocks) == 0 && len(r.tail) == 0 }

func (r *run) add(p position, payload []byte) {
	r.last = p
	r.tail = binary.AppendVarint(binary.AppendVarint(r.tail, p.offset), p.row)
	r.tail = append(binary.AppendVarint(r.tail, int64(len(payload))), payload...)
	if len(r.tail) < blockBytes {
		return
	}
	r.blocks, r.tail = append(r.blocks, r.spill.write(r.tail)), r.tail[:0]
	if cap(r.tail) > 2*blockBytes { // stretched by a rare large row
		r.tail = nil
	}
}

func (s *spill) write(block []byte) extent {
	if s.file == nil && s.err == nil {
		s.err = s.open()
	}
	if s.err == nil {
		_, s.err = s.file.Write(block)
	}
	written := extent{s.size, int64(len(block))}
	s.size += written.size
	return written
}

// open unlinks the file at once: it holds personal data, and a crash must not leave it.
func (s *spill) open() (err error) {
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return err
	}
	if s.file, err = os.CreateTemp(s.dir, "audit-*"); err != nil {
		return err
	}
	return os.Remove(s.file.Name())
}

// read returns nothing after a failure.
func (s *spill) read(e extent) []byte {
	block := make([]byte, e.size)
	if s.err == nil {
		_, s.err = s.file.ReadAt(block, e.at)
	}
	if s.err != nil {
		return nil
	}
	return block
}

// close returns the first failure.
func (s *spill) close() error {
	if s.file != nil {
		s.err = errors.Join(s.err, s.file.Close())
	}
	if s.err != nil {
		return fmt.Errorf("use the scratch folder %s: %w", s.dir, s.err)
	}
	return nil
}

// cursor reads a run that is complete. Position and payload are valid until it is done.
type cursor struct {
	position
	payload []byte
	done    bool

	left  run
	block []byte
}

func (r *run) start() *cursor {
	c := &cursor{left: *r}
	c.advance()
	return c
}

func (c *cursor) advance() {
	switch left := &c.left; {
	case len(c.block) > 0:
	case len(left.blocks) > 0:
		c.block, left.blocks = left.spill.read(left.blocks[0]), left.blocks[1:]
	default:
		c.block, left.tail = left.tail, nil
	}
	if c.done = len(c.block) == 0; c.done {
		return
	}
	c.offset = c.number()
	c.row = c.number()
	size := c.number()
	c.payload, c.block = c.block[:size], c.block[size:]
}

func (c *cursor) number() int64 {
	value, size := binary.Varint(c.block)
	c.block = c.block[size:]
	return value
}

// seek moves on to p, and reports whether the run has it.
func (c *cursor) seek(p position) bool {
	for !c.done && c.compare(p) < 0 {
		c.advance()
	}
	return !c.done && c.position == p
}
