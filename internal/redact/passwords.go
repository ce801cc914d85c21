package redact

import "iter"

// ngram is up to minPartLen folded characters, one in each byte. None is zero, so ngrams of different
// lengths differ.
type ngram uint64

// eachNgram calls fn with every ngram of the view that has minSecretLen characters or more.
func (f *foldedView) eachNgram(fn func(g ngram, i, n int)) {
	for i := range f.folded {
		var g ngram
		for j, c := range f.folded[i:min(i+minPartLen, len(f.folded))] {
			g = g<<8 | ngram(c)
			if j+1 >= minSecretLen {
				fn(g, i, j+1)
			}
		}
	}
}

// bloomFilter is a Bloom filter with one hash. It saves most lookups in a map.
type bloomFilter [1 << (filterBits - 6)]uint64

const filterBits = 22

func (f *bloomFilter) bit(g ngram) (word *uint64, mask uint64) {
	hash := uint64(g) * 0x9e3779b97f4a7c15 >> (64 - filterBits)
	return &f[hash/64], 1 << (hash % 64)
}

// findPasswords reports, for each ngram in the documents, whether it is a short password or part of a
// long one. It indexes the documents and not the passwords, so it needs no memory per password.
func findPasswords(documents []*document, passwords iter.Seq[string]) map[ngram]bool {
	if passwords == nil {
		return nil
	}
	found, filter := map[ngram]bool{}, new(bloomFilter)
	for _, d := range documents {
		for _, v := range d.views {
			v.eachNgram(func(g ngram, _, _ int) {
				word, mask := filter.bit(g)
				*word |= mask
				found[g] = false
			})
		}
	}
	search := func(password []byte) {
		var g ngram
		for i, c := range password {
			g = g<<8 | ngram(c)
			word, mask := filter.bit(g)
			if i+1 < min(minPartLen, len(password)) || *word&mask == 0 {
				continue
			}
			if _, ok := found[g]; ok {
				found[g] = true
			}
		}
	}
	var s secretFolder
	for password := range passwords {
		s.each(password, search)
	}
	return found
}

func (d *document) hidePasswords(v *foldedView, found map[ngram]bool) {
	v.eachNgram(func(g ngram, i, n int) {
		if !found[g] {
			return
		}
		if n == minPartLen {
			d.hidePart(v, i, n)
		} else if start, end := v.textRange(i, n); isSecret(v.text, start, end, n >= minPartLenInHide) {
			d.hide(v.origin(start, end))
		}
	})
}
