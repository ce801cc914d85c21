package food

import (
	"strconv"

	"flashjudge/dataset"
	"flashjudge/reference"
)

// catalog is the part of the sale that never changes.
type catalog struct {
	foods  []dataset.Food
	index  map[int32]int // of each id in foods
	signer *reference.Signer
}

func newCatalog(env *reference.Env) *catalog {
	cat := &catalog{foods: env.Data.Foods, index: make(map[int32]int), signer: env.Signer}
	for i, food := range cat.foods {
		cat.index[food.ID] = i
	}
	return cat
}

func (cat *catalog) has(food int64) bool {
	_, ok := cat.index[int32(food)]
	return ok && food == int64(int32(food))
}

// indexOf returns the index of the food whose id is text.
func (cat *catalog) indexOf(text string) (index int, ok bool) {
	id, err := strconv.ParseInt(text, 10, 32)
	index, ok = cat.index[int32(id)]
	return index, ok && err == nil
}

func (cat *catalog) startingStock() []int32 {
	stock := make([]int32, len(cat.foods))
	for i, food := range cat.foods {
		stock[i] = food.Stock
	}
	return stock
}

// render returns the reply to GET /foods.
func (cat *catalog) render(stock []int32) []byte {
	out := append(make([]byte, 0, 40*len(cat.foods)), '[')
	for i, food := range cat.foods {
		if i > 0 {
			out = append(out, ',')
		}
		out = reference.AppendInt(out, `{"id":`, food.ID)
		out = reference.AppendInt(out, `,"price":`, food.Price)
		out = append(reference.AppendInt(out, `,"stock":`, stock[i]), '}')
	}
	return append(out, ']')
}

// appendOrder appends an order as the lists show it.
func (cat *catalog) appendOrder(out []byte, user int32, items []item) []byte {
	out = cat.signer.AppendOrderStart(out, user)
	out = append(reference.AppendInt(out, `,"user_id":`, user), `,"items":[`...)
	var total int64
	for i, it := range items {
		if i > 0 {
			out = append(out, ',')
		}
		out = reference.AppendInt(out, `{"food_id":`, it.food)
		out = append(reference.AppendInt(out, `,"count":`, it.count), '}')
		total += int64(it.count) * int64(cat.foods[cat.index[it.food]].Price)
	}
	return append(reference.AppendInt(out, `],"total":`, total), '}')
}
