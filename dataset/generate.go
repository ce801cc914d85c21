package dataset

import (
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
)

// The names of the built-in scenarios.
const (
	ScenarioFood = "food"
	ScenarioSeat = "seat"
)

// The sizes of the built-in datasets.
const (
	DefaultUsers = 50_000
	DefaultFoods = 100
	DefaultSeats = 10_000
)

// The largest datasets that are generated or read.
const (
	MaxUsers = 10_000_000
	MaxFoods = 100_000
	MaxSeats = 1_000_000
)

const (
	unitsPerUser = 2 // a buyer takes one to three units
	minFoodPrice = 3
	maxFoodPrice = 30
)

// Spec says what to generate. A zero field means its default, so Spec{} is the built-in food
// dataset and Spec{Scenario: ScenarioSeat} the built-in venue.
type Spec struct {
	Scenario string
	Users    int // including the administrator
	Foods    int
	Stock    int // of each food; by default, about what the users will ask for
	Seats    int
	Seed     uint64
}

// Validate reports why the Spec cannot be generated.
func (s Spec) Validate() error {
	for _, size := range []struct {
		name     string
		got, max int
	}{
		{"users", s.Users, MaxUsers},
		{"foods", s.Foods, MaxFoods},
		{"stock", s.Stock, math.MaxInt32},
		{"seats", s.Seats, MaxSeats},
	} {
		if size.got < 0 || size.got > size.max {
			return fmt.Errorf("%s must be from 1 to %d, not %d", size.name, size.max, size.got)
		}
	}
	return checkScenario(cmp.Or(s.Scenario, ScenarioFood))
}

func checkScenario(name string) error {
	if name != ScenarioFood && name != ScenarioSeat {
		return fmt.Errorf("there is no scenario %q; choose %s or %s", name, ScenarioFood, ScenarioSeat)
	}
	return nil
}

// Generate makes the dataset of a valid Spec. The result is the same on every machine.
func Generate(s Spec) *Dataset {
	users := cmp.Or(s.Users, DefaultUsers)
	// Users and foods use separate random streams, so the size of one does not change the other.
	d := &Dataset{Users: generateUsers(users, rand.NewPCG(s.Seed, 1))}
	if s.Scenario == ScenarioSeat {
		d.Areas = generateVenue(cmp.Or(s.Seats, DefaultSeats))
		return d
	}
	foods := cmp.Or(s.Foods, DefaultFoods)
	stock := cmp.Or(s.Stock, (users*unitsPerUser+foods-1)/foods)
	d.Foods = generateFoods(foods, int32(stock), rand.NewPCG(s.Seed, 2))
	return d
}

func generateFoods(n int, stock int32, random *rand.PCG) []Food {
	foods := make([]Food, n)
	for i := range foods {
		price := minFoodPrice + int32(random.Uint64()%(maxFoodPrice-minFoodPrice+1))
		foods[i] = Food{ID: int32(i + 1), Stock: stock, Price: price}
	}
	return foods
}

// A name is a stem of five letters and up to three more. Stepping through the stems by a stride
// coprime to their number visits each once, so names are unique without a look-up.
const (
	letters     = 26
	stemLen     = 5
	maxNameLen  = 8
	stemCount   = letters * letters * letters * letters * letters
	stemStride  = 7_343_095
	passwordLen = 32
)

func generateUsers(n int, random *rand.PCG) []User {
	users := make([]User, n)
	users[0] = User{ID: AdminID, Name: "root", Password: "toor"}
	// All names and passwords are slices of one string, which makes this two allocations.
	var text strings.Builder
	text.Grow(n * (maxNameLen + passwordLen))
	stem := random.Uint64() % stemCount
	for i := 1; i < n; i++ {
		stem = (stem + stemStride) % stemCount
		draw := random.Uint64()
		nameLen := stemLen + int(draw%(maxNameLen-stemLen+1))

		var account [maxNameLen + passwordLen]byte
		for j, digits := 0, stem+stemCount*(draw>>32); j < nameLen; j, digits = j+1, digits/letters {
			account[j] = 'a' + byte(digits%letters)
		}
		var secret [passwordLen / 2]byte
		binary.LittleEndian.PutUint64(secret[:], random.Uint64())
		binary.LittleEndian.PutUint64(secret[8:], random.Uint64())
		hex.Encode(account[nameLen:], secret[:])

		start := text.Len()
		text.Write(account[:nameLen+passwordLen])
		both := text.String()[start:]
		users[i] = User{ID: int32(i + 1), Name: both[:nameLen], Password: both[nameLen:]}
	}
	return users
}

// A generated venue has tiers of equal blocks. The coordinates of neighbouring seats differ by 1.
const (
	seatsPerRow  = 40
	rowsPerArea  = 25
	seatsPerArea = seatsPerRow * rowsPerArea
	aisleWidth   = 3

	minSeatPrice  = 80
	seatPriceStep = 100
)

// generateVenue lays out n seats. The lower an area's id, the better its place and the higher its
// price: tiers fill from the stage backwards, and each tier from its middle outwards.
func generateVenue(n int) []Area {
	areas := make([]Area, (n+seatsPerArea-1)/seatsPerArea)
	columns := int(math.Sqrt(2*float64(len(areas)))) | 1 // odd, so that a tier has a middle
	for i := range areas {
		tier, rank := i/columns, i%columns
		column := columns/2 + rank/2
		if rank%2 == 1 {
			column = columns/2 - (rank+1)/2
		}
		seats := make([]Seat, min(seatsPerArea, n-i*seatsPerArea))
		for j := range seats {
			seats[j] = Seat{
				ID: int32(i*seatsPerArea + j + 1),
				X:  int32(column*(seatsPerRow+aisleWidth) + j%seatsPerRow),
				Y:  int32(tier*(rowsPerArea+aisleWidth) + j/seatsPerRow),
			}
		}
		areas[i] = Area{
			ID:    int32(i + 1),
			Name:  fmt.Sprintf("Block %d", 100*(tier+1)+column+1),
			Price: int32(minSeatPrice + seatPriceStep*(len(areas)-1-i)),
			Seats: seats,
		}
	}
	return areas
}
