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
	m := &catalog{foods: env.Data.Foods, index: make(map[int32]int), signer: env.Signer}
	for i, food := range m.foods {
		m.index[food.ID] = i
	}
	return m
}

func (m *catalog) has(food int64) bool {
	_, ok := m.index[int32(food)]
	return ok && food == int64(int32(food))
}

// indexOf returns the place of a food whose id is text.
func (m *catalog) indexOf(text string) (place int, ok bool) {
	id, err := strconv.ParseInt(text, 10, 32)
	place, ok = m.index[int32(id)]
	return place, ok && err == nil
}

func (m *catalog) startingStock() []int32 {
	stock := make([]int32, len(m.foods))
	for i, food := range m.foods {
		stock[i] = food.Stock
	}
	return stock
}

// render returns the reply to GET /foods.
func (m *catalog) render(stock []int32) []byte {
	out := append(make([]byte, 0, 40*len(m.foods)), '[')
	for i, food := range m.foods {
		if i > 0 {
			out = append(out, ',')
		}
		out = appendField(out, `{"id":`, int64(food.ID))
		out = appendField(out, `,"price":`, int64(food.Price))
		out = append(appendField(out, `,"stock":`, int64(stock[i])), '}')
	}
	return append(out, ']')
}

// appendOrderID appends the id of the user's one order.
func (m *catalog) appendOrderID(out []byte, user int32) []byte {
	return m.signer.Append(out, reference.OrderID, user, 0)
}

// appendOrder appends an order as the lists show it.
func (m *catalog) appendOrder(out []byte, user int32, items []item) []byte {
	out = m.appendOrderID(append(out, `{"id":"`...), user)
	out = append(appendField(out, `","user_id":`, int64(user)), `,"items":[`...)
	var total int64
	for i, it := range items {
		if i > 0 {
			out = append(out, ',')
		}
		out = appendField(out, `{"food_id":`, int64(it.food))
		out = append(appendField(out, `,"count":`, int64(it.count)), '}')
		total += int64(it.count) * int64(m.foods[m.index[it.food]].Price)
	}
	return append(appendField(out, `],"total":`, total), '}')
}

func appendField(out []byte, key string, value int64) []byte {
	return strconv.AppendInt(append(out, key...), value, 10)
}
