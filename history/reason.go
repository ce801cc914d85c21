package history

// Reason says why a request did not succeed. Zero means that it did.
// Histories store the numbers, so new reasons go last in their group.
type Reason uint8

// The refusals: replies in which the server says no in a way that its API defines.
const (
	EmptyBody Reason = iota + 1
	MalformedBody
	InvalidToken
	WrongPassword
	NotOwner // the reservation or order is another user's
	SoldOut
	OverLimit    // the user has bought as much as the policy allows
	TooManyUnits // the reservation would exceed Policy.MaxUnits
	UnknownItem
	UnknownGroup // no such group of items
	UnknownReservation
	Expired
	Rejected // for any other reason
	Busy     // the server asks the buyer to try again later
)

// Pending is an answer that is neither a success nor a refusal: the request was queued, and may yet
// take effect.
const Pending Reason = firstError - 1

// The errors: the request got no reply that the API defines. With the first two, it was never sent.
const (
	JudgeLimit   Reason = iota + firstError // the judge ran out of ports, file handles or memory
	NoConnection                            // refused, unreachable, or the TLS handshake failed
	Timeout
	Reset      // closed before any reply
	Cut        // closed in the middle of the reply
	BadHTTP    // the reply is not HTTP
	TooLarge   // over the size limit for that reply
	Redirect   // never followed
	BadStatus  // a status, or a refusal's body, that the API does not list
	BadReply   // a success with the wrong shape or content
	Compressed // in an encoding that was not asked for
	Unmatched  // it fits none of the outcomes in the API file
	ReasonCount
)

// firstError leaves room for more refusals below it.
const firstError = 32

var reasonNames = [ReasonCount]string{
	EmptyBody: "empty body", MalformedBody: "malformed body", InvalidToken: "invalid token", WrongPassword: "wrong password",
	NotOwner: "not the owner", SoldOut: "sold out", OverLimit: "over the limit", TooManyUnits: "too many units",
	UnknownItem: "unknown item", UnknownGroup: "unknown group", UnknownReservation: "unknown reservation",
	Expired: "expired", Rejected: "rejected", Busy: "busy", Pending: "pending",

	JudgeLimit: "judge's limit", NoConnection: "no connection", Timeout: "timeout", Reset: "reset", Cut: "cut reply",
	BadHTTP: "not HTTP", TooLarge: "reply too large", Redirect: "redirect", BadStatus: "unexpected status",
	BadReply: "wrong reply", Compressed: "compressed reply", Unmatched: "unmatched reply",
}

func (r Reason) String() string { return reasonNames[r] }

// IsRefusal reports whether the server said no in a way that its API defines.
func (r Reason) IsRefusal() bool { return r != 0 && r < Pending }

// IsError reports whether the request got no reply that the API defines.
func (r Reason) IsError() bool { return r >= firstError }

// Unsent reports whether the request certainly never reached the server.
func (r Reason) Unsent() bool { return r == JudgeLimit || r == NoConnection }
