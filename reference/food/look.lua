-- Returns the number of orders, and the stock unless that number is ARGV[3].
-- ARGV: the sale's id, the orders seen, the orders at the last look.
local failed = fault(ARGV[1], ARGV[2])
if failed then return failed end
local count = redis.call('HLEN', orders)
if count == tonumber(ARGV[3]) then return {count} end
return {count, redis.call('HGETALL', stock), redis.call('HGETALL', shares)}
