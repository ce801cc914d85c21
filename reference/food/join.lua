-- Joins the sale, or starts it. Returns its id, its key, and this node's number if it took shares.
-- ARGV: an id and a key for a new sale, the dataset's hash, how to join, whether to take shares,
-- then each food and its stock.
local how = ARGV[4]
if how == 'reset' then redis.call('UNLINK', unpack(KEYS)) end
if how ~= 'follow' and redis.call('EXISTS', unpack(KEYS)) == 0 then
  redis.call('HSET', sale, 'id', ARGV[1], 'key', ARGV[2], 'data', ARGV[3], 'reset', how == 'reset' and 1 or 0)
  for i = 6, #ARGV, 2 do redis.call('HSET', stock, ARGV[i], ARGV[i + 1]) end
end

local state = redis.call('HMGET', sale, 'id', 'key', 'data', 'lost')
if state[4] or not state[1] then return redis.error_reply('LOST the sale') end
if state[3] ~= ARGV[3] then return redis.error_reply('OTHER data') end

local node = 0
if ARGV[5] == 'quota' then
  node = redis.call('HINCRBY', sale, 'nodes', 1)
  for i = 6, #ARGV, 2 do
    -- The number of nodes is not known, so each takes a third of the shared count.
    local share = math.floor(redis.call('HGET', stock, ARGV[i]) / 3)
    if share > 0 then
      redis.call('HINCRBY', stock, ARGV[i], -share)
      redis.call('HSET', shares, node .. ':' .. ARGV[i], share)
    end
  end
end
return {state[1], state[2], tostring(node)}
