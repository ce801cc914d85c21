package launcher

import (
	"context"
	"errors"
	"net"
	"path/filepath"

	"flashjudge/dataset"
	"flashjudge/internal/redisurl"
)

// RedisVariable gives a node the whole URL of its Redis, because REDIS_HOST and REDIS_PORT cannot
// carry a password, a database number or TLS.
const RedisVariable = "JUDGE_REDIS_URL"

func (c *Cluster) startStores(ctx context.Context, spec Spec) (err error) {
	if spec.RedisURL != "" && !spec.Redis || spec.MySQLURL != "" && !spec.MySQL {
		return errors.New("these nodes do not use the Redis or MySQL that was given")
	}
	c.RedisURL, c.MySQLURL = spec.RedisURL, spec.MySQLURL
	if spec.Redis && c.RedisURL == "" {
		spec.Progress("starting Redis")
		if c.Redis, err = StartRedis(ctx, ServerOptions{Log: filepath.Join(spec.LogDir, redisLog)}); err != nil {
			return err
		}
		c.RedisURL = c.Redis.URL
	}
	if spec.MySQL && c.MySQLURL == "" {
		spec.Progress("starting MariaDB")
		if c.MariaDB, err = StartMariaDB(ctx, ServerOptions{Log: filepath.Join(spec.LogDir, mariaDBLog)}); err != nil {
			return err
		}
		c.MySQLURL = c.MariaDB.URL
	}
	if err := prepareExternalStores(ctx, spec); err != nil {
		return err
	}
	if !spec.MySQL || spec.Data == nil {
		return nil
	}
	spec.Progress("loading the data")
	return spec.Data.Save(ctx, c.MySQLURL, false)
}

// StoreVariables returns the REDIS_* and DB_* variables that every node gets, as NAME=VALUE. It has
// none for a store that the cluster does not use.
func (c *Cluster) StoreVariables() (env []string, err error) {
	if c.RedisURL != "" {
		options, err := redisurl.Parse(c.RedisURL)
		if err != nil {
			return nil, err
		}
		env = append(env, addressVariables("REDIS", options.InitAddress[0])...)
		env = append(env, RedisVariable+"="+c.RedisURL)
	}
	if c.MySQLURL != "" {
		cfg, err := dataset.MySQLConfig(c.MySQLURL)
		if err != nil {
			return nil, err
		}
		env = append(env, addressVariables("DB", cfg.Addr)...)
		env = append(env, "DB_NAME="+cfg.DBName, "DB_USER="+cfg.User, "DB_PASS="+cfg.Passwd, dataset.MySQLVariable+"="+c.MySQLURL)
	}
	return env, nil
}

func addressVariables(prefix, address string) []string {
	host, port, _ := net.SplitHostPort(address) // every address here was made by JoinHostPort
	return []string{prefix + "_HOST=" + host, prefix + "_PORT=" + port}
}
