//go:build unix

package doctor

type socketHandle = int
