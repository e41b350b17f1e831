package router

import (
	"bytes"
	"testing"
)

func TestIsUpperLooksAtEveryByte(t *testing.T) {
	for size := range 26 {
		for at := range size {
			for b := range 256 {
				text := bytes.Repeat([]byte{'a' - 1}, size)
				text[at] = byte(b)
				if got := isUpper(text); got != (b < 'a') {
					t.Fatalf("%q: got %t", text, got)
				}
			}
		}
	}
}
