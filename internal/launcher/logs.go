package launcher

import (
	"errors"
	"fmt"
	"io"
	"os"
)

const redisLog, mariaDBLog = "redis.log", "mariadb.log"

func nodeLog(number int) string { return fmt.Sprintf("node-%d.log", number) }

// LogNames returns the name of every log that a cluster may write in its Spec.LogDir.
func LogNames() []string {
	names := []string{redisLog, mariaDBLog}
	for i := range MaxNodes {
		names = append(names, nodeLog(i+1))
	}
	return names
}

// logHeading is the first line of every log, which tells it from another program's file of that name.
const logHeading = "# The output of a process that judge started.\n"

// IsLog reports whether a cluster wrote the file.
func IsLog(path string) bool {
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	start := make([]byte, len(logHeading))
	_, err = io.ReadFull(f, start)
	return err == nil && string(start) == logHeading
}

// openLog opens a log to append to, and returns its size so far.
func openLog(path string) (*os.File, int64, error) {
	log, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, 0, err
	}
	size, err := log.Seek(0, io.SeekEnd)
	if err == nil && size == 0 {
		_, err = log.WriteString(logHeading)
		size = int64(len(logHeading))
	}
	if err != nil {
		return nil, 0, errors.Join(err, log.Close())
	}
	return log, size, nil
}
