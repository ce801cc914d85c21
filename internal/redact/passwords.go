package redact

import "iter"

// gram is up to partLen folded characters, one in each byte. None is zero, so grams of different
// lengths differ.
type gram uint64

// eachGram calls fn with every gram of the view that has minSecretLen characters or more.
func (f *foldedView) eachGram(fn func(g gram, i, n int)) {
	for i := range f.folded {
		var g gram
		for j, c := range f.folded[i:min(i+partLen, len(f.folded))] {
			g = g<<8 | gram(c)
			if j+1 >= minSecretLen {
				fn(g, i, j+1)
			}
		}
	}
}

// gramFilter is a Bloom filter with one hash. It saves most lookups in a map.
type gramFilter [1 << (filterBits - 6)]uint64

const filterBits = 22

func (f *gramFilter) bit(g gram) (word *uint64, mask uint64) {
	hash := uint64(g) * 0x9e3779b97f4a7c15 >> (64 - filterBits)
	return &f[hash/64], 1 << (hash % 64)
}

// findPasswords says of each gram in the documents whether it is a short password or part of a long
// one. It indexes the documents, which are few, and so needs no memory for each password.
func findPasswords(documents []*document, passwords iter.Seq[string]) map[gram]bool {
	if passwords == nil {
		return nil
	}
	found, filter := map[gram]bool{}, new(gramFilter)
	for _, d := range documents {
		for _, v := range d.views {
			v.eachGram(func(g gram, _, _ int) {
				word, mask := filter.bit(g)
				*word |= mask
				found[g] = false
			})
		}
	}
	search := func(password []byte) {
		var g gram
		for i, c := range password {
			g = g<<8 | gram(c)
			if word, mask := filter.bit(g); i+1 < min(partLen, len(password)) || *word&mask == 0 {
				continue
			}
			if _, ok := found[g]; ok {
				found[g] = true
			}
		}
	}
	var s speller
	for password := range passwords {
		s.each(password, search)
	}
	return found
}

func (d *document) hidePasswords(v *foldedView, found map[gram]bool) {
	v.eachGram(func(g gram, i, n int) {
		if !found[g] {
			return
		}
		if n == partLen {
			d.hidePart(v, i, n)
		} else if start, end := v.place(i, n); isSecret(v.text, start, end, n >= likelyPartLen) {
			d.hide(v.origin(start, end))
		}
	})
}
