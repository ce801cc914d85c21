-- Adds ARGV[2] units to the food ARGV[1], and returns all that is left of it.
pool(ARGV[1])
return redis.call('HINCRBY', stock, ARGV[1], ARGV[2])
