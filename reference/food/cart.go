package food

import (
	"slices"

	foodapi "flashjudge/api/food"
	"flashjudge/reference"
)

// cartID identifies a cart. A cart is not stored until something is added to it.
type cartID struct {
	user   int32
	serial uint64
}

// cart holds a food's id for each unit, in the order added.
type cart struct {
	size  uint8
	foods [foodapi.CartLimit]int32
}

func (k *cart) units() []int32 { return k.foods[:k.size] }

// add adds count units of a food. A negative count removes units, down to zero.
func (k *cart) add(food int32, count int) error {
	if count > foodapi.CartLimit-int(k.size) {
		return reference.ErrTooManyUnits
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
	return nil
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
