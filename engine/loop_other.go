//go:build !linux

package engine

func (e *Engine) runTuned(n int, lead func(int, Group)) (float64, error) {
	return e.runPlain(n, lead), nil
}
