package launcher

import "fmt"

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
