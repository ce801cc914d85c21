package food

import (
	"slices"

	"flashjudge/internal/wire"
)

// cartID names a cart. A cart that nothing was added to is not stored.
type cartID struct {
	user   int32
	serial uint64
}

// cart holds a food's id for each unit, in the order added.
type cart struct {
	size  uint8
	foods [wire.CartLimit]int32
}

func (k *cart) units() []int32 { return k.foods[:k.size] }

// add puts units in, or takes them out for a negative count, never more than there are.
func (k *cart) add(food int32, count int) wire.Refusal {
	if count > wire.CartLimit-int(k.size) {
		return wire.FoodOutOfLimit
	}
	for ; count > 0; count-- {
		k.foods[k.size] = food
		k.size++
	}
	for i := int(k.size) - 1; i >= 0 && count < 0; i-- {
		if k.foods[i] == food {
			k.size = uint8(len(slices.Delete(k.units(), i, i+1)))
			count++
		}
	}
	return 0
}

// item is a row of an order.
type item struct{ food, count int32 }

// appendItems appends a row for each food, in the order first added.
func (k *cart) appendItems(items []item) []item {
	for _, food := range k.units() {
		if i := slices.IndexFunc(items, func(it item) bool { return it.food == food }); i >= 0 {
			items[i].count++
		} else {
			items = append(items, item{food, 1})
		}
	}
	return items
}
