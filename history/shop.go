package history

// The records in this file are made only for a shop that an API file describes. Its users are
// numbered from 1, and the administrator is user 0.

// OtherUser is the ListedOrder.User of a row that names a user who is not one of the run's.
const OtherUser = -1

// Shop is what a run learned of such a shop, beside its requests.
type Shop struct {
	// Items has an entry for each item, in the order of Data.Plain. Item n is Items[n-1].
	Items []ShopItem `json:"items"`
	// HasOrders says that the file has a way to list orders, and HasStock a way to read the stock.
	HasOrders bool `json:"has_orders,omitempty"`
	HasStock  bool `json:"has_stock,omitempty"`
	// ShowsPaid says that the list was seen to show a payment. ShowsEnded says that it shows when an
	// order is cancelled or expires, by its state or by dropping it.
	ShowsPaid  bool `json:"shows_paid,omitempty"`
	ShowsEnded bool `json:"shows_ended,omitempty"`
	// DropsUnpaid says that an unpaid order left the list before the file lets it expire, and its units came back.
	DropsUnpaid bool `json:"drops_unpaid,omitempty"`
	// LimitLine and PayWithinLine are the lines of the file that state Policy.UnitsPerUser and Policy.PayWithin.
	LimitLine     int `json:"limit_line,omitempty"`
	PayWithinLine int `json:"pay_within_line,omitempty"`
	// Shortest has, by the name of a rule, the shortest sequence of calls that was seen to break it.
	Shortest map[string]string `json:"shortest,omitempty"`
	// Grants are the seats that replies gave, and Listed those that the lists show.
	Grants []SeatGrant  `json:"grants,omitempty"`
	Listed []ListedSeat `json:"listed,omitempty"`
	// ToldOfOld are the purchases whose success may tell of an order from before the run.
	ToldOfOld []PurchaseID `json:"told_of_old,omitempty"`
	// Unmatched groups the replies that fit no outcome in the file.
	Unmatched []UnmatchedReplies `json:"unmatched,omitempty"`
	// UserKeys tie the rows of a list to users. Only the audit needs them, so a finished history has none.
	UserKeys []UserKey `json:"user_keys,omitempty"`
}

// UserKey is the hash of what the shop's list calls a user. Zero says that it is not known.
type UserKey struct {
	User int32  `json:"u"`
	Hash uint64 `json:"h"`
}

// ShopItem is an item of such a shop.
type ShopItem struct {
	// Name is the shop's id of it.
	Name string `json:"name"`
	// Fresh says that the run created it, so no one else buys it.
	Fresh bool `json:"fresh,omitempty"`
	// AssumedAt is the line of the file that states its stock, if the run could not confirm that.
	AssumedAt int `json:"assumed_at,omitempty"`
	// Returned is the part of its stock that came from older orders which ended during the run.
	Returned int64 `json:"returned,omitempty"`
}

// SeatGrant is the named unit that a reply gave to a purchase.
type SeatGrant struct {
	User     int32  `json:"user"`
	Purchase uint16 `json:"purchase"`
	Seat     string `json:"seat"`
}

// ListedSeat is a named unit of a listed order.
type ListedSeat struct {
	Order uint64 `json:"order"` // the ListedOrder's ID
	Item  int32  `json:"item"`
	Seat  string `json:"seat"`
}

// UnmatchedReplies are the replies of one step that have the same shape.
type UnmatchedReplies struct {
	Step    Step   `json:"step"`
	Line    int    `json:"line"`
	Shape   string `json:"shape"`
	Count   int    `json:"count"`
	Example string `json:"example"`
}
