package dataset

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
)

// Hash identifies the dataset, whatever format it came from, in 16 hex digits. It leaves the
// passwords out: it is printed in reports, and must not help anyone to guess one.
func (d *Dataset) Hash() string {
	sum := sha256.New()
	var record []byte
	add := func(kind byte, name string, numbers ...int32) {
		record = append(record[:0], kind)
		for _, n := range numbers {
			record = binary.LittleEndian.AppendUint32(record, uint32(n))
		}
		record = append(binary.AppendUvarint(record, uint64(len(name))), name...)
		sum.Write(record)
	}
	for _, u := range d.Users {
		add('u', u.Name, u.ID)
	}
	for _, f := range d.Foods {
		add('f', "", f.ID, f.Stock, f.Price)
	}
	for _, a := range d.Areas {
		add('a', a.Name, a.ID, a.Price)
		for _, s := range a.Seats {
			add('s', "", s.ID, s.X, s.Y)
		}
	}
	return hex.EncodeToString(sum.Sum(nil)[:8])
}
