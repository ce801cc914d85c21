package server

import (
	"net/http"
	"testing"

	"flashjudge"
	"flashjudge/dataset"
	"flashjudge/judgetest"
)

// TestJudge is also the only test that `go run ./mutate` gives this package.
func TestJudge(t *testing.T) {
	judgetest.Run(t, flashjudge.Config{Strict: true, KeepGoing: new(false)}, func(data *dataset.Dataset) http.Handler {
		var users []User
		for _, user := range data.Users {
			users = append(users, User{int(user.ID), user.Name, user.Password})
		}
		var foods []Food
		for _, food := range data.Foods {
			foods = append(foods, Food{ID: int(food.ID), Price: int(food.Price), Stock: int(food.Stock)})
		}
		return New(users, foods).Handler()
	})
}
