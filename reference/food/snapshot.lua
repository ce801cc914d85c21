-- Returns the number of orders, and also the stock if that number differs from ARGV[3].
-- ARGV: the sale's id, the orders seen, the order count of the last snapshot.
local failed = checkSale(ARGV[1], ARGV[2])
if failed then return failed end
local count = redis.call('HLEN', orders)
if count == tonumber(ARGV[3]) then return {count} end
return {count, redis.call('HGETALL', stock), redis.call('HGETALL', shares)}
