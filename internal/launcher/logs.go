package launcher

import (
	"errors"
	"fmt"
	"io"
	"os"
)

const redisLog, mariaDBLog = "redis.log", "mariadb.log"

func nodeLog(index int) string { return fmt.Sprintf("node-%d.log", index+1) }

// LogNames returns the name of every log that a cluster may write in its Spec.LogDir.
func LogNames() []string {
	names := []string{redisLog, mariaDBLog}
	for i := range MaxNodes {
		names = append(names, nodeLog(i))
	}
	return names
}

// logHeader is the first line of every log. It distinguishes our logs from the user's own files.
const logHeader = "# The output of a process that judge started.\n"

// IsLog reports whether a cluster wrote the file.
func IsLog(path string) bool {
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	start := make([]byte, len(logHeader))
	_, err = io.ReadFull(f, start)
	return err == nil && string(start) == logHeader
}

// openLog opens a log to append to, and returns its size so far.
func openLog(path string) (*os.File, int64, error) {
	log, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, 0, err
	}
	size, err := log.Seek(0, io.SeekEnd)
	if err == nil && size == 0 {
		_, err = log.WriteString(logHeader)
		size = int64(len(logHeader))
	}
	if err != nil {
		return nil, 0, errors.Join(err, log.Close())
	}
	return log, size, nil
}
