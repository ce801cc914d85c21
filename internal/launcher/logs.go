package launcher

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

const redisLog, mariaDBLog = "redis.log", "mariadb.log"

func nodeLog(number int) string { return fmt.Sprintf("node-%d.log", number) }

// RemoveLogs removes from dir the logs that an earlier cluster left there.
func RemoveLogs(dir string) error {
	names := []string{redisLog, mariaDBLog}
	for i := range MaxNodes {
		names = append(names, nodeLog(i+1))
	}
	for _, name := range names {
		if err := os.Remove(filepath.Join(dir, name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}
