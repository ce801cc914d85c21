package report

import (
	"cmp"
	"fmt"
	"slices"

	"flashjudge/history"
)

// Shop is the part of a report that only a run with an API file has.
type Shop struct {
	Items     []ShopItem  `json:"items"`
	Unmatched []Unmatched `json:"unmatched,omitempty"`
	Gaps      []Gap       `json:"not_checked,omitempty"`
}

// ShopItem is an item under the shop's own id.
type ShopItem struct {
	ID    string `json:"id"`
	Stock int32  `json:"stock"`           // when the run began, or created it
	Fresh bool   `json:"fresh,omitempty"` // the run created it
}

// Unmatched is a group of replies to one step that have the same shape, and fit no outcome in the file.
type Unmatched struct {
	Step    string `json:"step"`
	Line    int    `json:"line"`
	Shape   string `json:"shape"`
	Count   int    `json:"count"`
	Example string `json:"example"`
}

// Gap is something that a run could not check, and the section of the API file that would allow it.
type Gap struct {
	What    string `json:"what"`
	Section string `json:"section"`
}

func shopOf(h *history.History) *Shop {
	if h.Shop == nil {
		return nil
	}
	shop := &Shop{Items: []ShopItem{}, Gaps: gapsOf(h)}
	for i, item := range h.Shop.Items[:min(len(h.Shop.Items), len(h.Data.Plain))] {
		shop.Items = append(shop.Items, ShopItem{item.Name, h.Data.Plain[i].Stock, item.Fresh})
	}
	for _, u := range h.Shop.Unmatched {
		if int(u.Step) < len(h.API.Endpoints) {
			shop.addUnmatched(Unmatched{h.API.Endpoint(u.Step).Name, u.Line, u.Shape, u.Count, u.Example})
		}
	}
	return shop
}

func gapsOf(h *history.History) (gaps []Gap) {
	if !h.Shop.HasOrders {
		gaps = append(gaps, Gap{"lost, phantom and wrong orders", "orders"})
	}
	if !h.Shop.HasStock {
		gaps = append(gaps, Gap{"the shop's own count of its stock", "stock"})
	}
	if h.API.Policy.UnitsPerUser == 0 {
		gaps = append(gaps, Gap{"a limit for each user, if the shop has one and knows its users", "limit"})
	}
	if !h.API.Has(history.Pay) {
		gaps = append(gaps, Gap{"payment, if it follows the order", "pay"})
	}
	if !h.API.Has(history.Cancel) {
		gaps = append(gaps, Gap{"cancellation", "cancel"})
	}
	if h.API.Policy.PayWithin == 0 {
		gaps = append(gaps, Gap{"the expiry of unpaid orders, if they expire", "pay_within"})
	}
	if file := h.Settings.APIFile; file != nil && !file.HasNewItem {
		gaps = append(gaps, Gap{"each race on a fresh item, at several levels of stock", "new_item"})
	}
	return gaps
}

// itemName returns the id by which the judged server knows an item.
func itemName(h *history.History, item int32) string {
	if h.Shop != nil && item >= 1 && int(item) <= len(h.Shop.Items) {
		return h.Shop.Items[item-1].Name
	}
	return fmt.Sprint(item)
}

// addUnmatched merges a group into the others, and keeps the largest first.
func (s *Shop) addUnmatched(group Unmatched) {
	if i := slices.IndexFunc(s.Unmatched, func(u Unmatched) bool { return u.Step == group.Step && u.Shape == group.Shape }); i >= 0 {
		s.Unmatched[i].Count += group.Count
	} else {
		s.Unmatched = append(s.Unmatched, group)
	}
	slices.SortStableFunc(s.Unmatched, func(a, b Unmatched) int { return cmp.Compare(b.Count, a.Count) })
}

// withUnmatchedOf returns a copy that has the unmatched replies of all the runs. s may be nil.
func (s *Shop) withUnmatchedOf(runs []*Report) *Shop {
	if s == nil {
		return nil
	}
	all := &Shop{Items: s.Items, Gaps: s.Gaps}
	for _, run := range runs {
		for _, group := range cmp.Or(run.Shop, &Shop{}).Unmatched {
			all.addUnmatched(group)
		}
	}
	return all
}

const unmatchedTitle = "Replies that matched no outcome"

func (r *Report) unmatchedBlocks() []Block {
	if r.Shop == nil || len(r.Shop.Unmatched) == 0 {
		return nil
	}
	blocks := []Block{{Text: "The judge cannot tell whether these requests took effect. " +
		"If a reply is a refusal, add a match for it to its step, under sold_out, over_limit, busy or rejected."}}
	for _, u := range r.Shop.Unmatched {
		blocks = append(blocks, Block{
			Label: fmt.Sprintf("%s:%d, %s", subjectOf(r.Scenario, r.Settings), u.Line, u.Step), Tone: Warn,
			Text: number(u.Count) + " of the form " + u.Shape + ", such as", Code: []string{u.Example},
		})
	}
	return blocks
}

func (s *Shop) gapBlocks() []Block {
	if s == nil {
		return nil
	}
	return each(s.Gaps, func(g Gap) Block {
		return Block{Label: "Not checked", Text: fmt.Sprintf("%s. That needs %q in the API file.", g.What, g.Section)}
	})
}

func (s *Shop) itemBlocks() []Block {
	if s == nil {
		return nil
	}
	t := NewTable("item", ">stock", "from")
	for _, item := range s.Items[:min(len(s.Items), maxBars)] {
		t.Add(item.ID, number(int(item.Stock)), cmp.Or(when(item.Fresh, "new_item"), "items"))
	}
	return []Block{{Label: fmt.Sprintf("%d of %s", len(t.Rows), Count(len(s.Items), "item")), Table: t, Folded: true}}
}

// chosenSettings gives the settings that the judge chose to suit a shop, which are not among the conditions.
func chosenSettings(s history.Settings) string {
	if s.APIFile == nil {
		return ""
	}
	return when(s.APIFile.AutoConcurrency, fmt.Sprint("; the judge chose a concurrency of ", s.Concurrency)) +
		when(s.APIFile.AutoTimeout, "; the judge chose a timeout of "+s.Timeout.String())
}

// GapBlocks says what the API file of a history leaves unchecked.
func GapBlocks(h *history.History) []Block { return shopOf(h).gapBlocks() }
