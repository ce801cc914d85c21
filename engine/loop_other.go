//go:build !linux

package engine

func (e *Engine) runEventLoops(n int, lead func(int, Group)) (float64, error) {
	return e.runPortable(n, lead), nil
}
