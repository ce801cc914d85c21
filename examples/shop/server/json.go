package server

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
)

const maxBody = 1 << 16

// Decode reads a request's JSON body.
func Decode[T any](r *http.Request, body *T) error {
	if json.NewDecoder(io.LimitReader(r.Body, maxBody)).Decode(body) != nil {
		return ErrBadRequest
	}
	return nil
}

// JSON makes a handler that replies with a function's result, or with its error.
func JSON[T any](handle func(*http.Request) (T, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		result, err := handle(r)
		if err != nil {
			Refuse(w, err)
			return
		}
		reply(w, http.StatusOK, result)
	}
}

// Refuse replies with an error.
func Refuse(w http.ResponseWriter, err error) {
	refusal, ok := errors.AsType[Error](err)
	if !ok {
		refusal = Error{http.StatusInternalServerError, "internal"}
	}
	reply(w, refusal.Status, refusal)
}

func reply[T any](w http.ResponseWriter, status int, body T) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // fails only if the client has gone
}
