-- Every script starts with this file. KEYS are the sale's five hashes:
--   sale    id, key, data (the dataset's hash), reset, lost, nodes (how many took shares)
--   stock   food -> the shared count
--   shares  node:food -> what is left of a node's share, which the shared count leaves out
--   carts   cart -> 12 bytes for each unit
--   orders  user -> the order as JSON
local sale, stock, shares, carts, orders = unpack(KEYS)

-- checkSale returns an error unless Redis holds the sale with this id, with at least as many orders as the
-- node has seen. A sale that is missing or rolled back is marked as lost, so that no node, even a new one,
-- sells its stock again.
local function checkSale(id, seen)
  local state = redis.call('HMGET', sale, 'id', 'reset', 'lost')
  if not state[3] then
    if state[1] == id then
      if redis.call('HLEN', orders) >= tonumber(seen) then return nil end
    elseif state[2] == '1' then
      return redis.error_reply('REPLACED by a new sale')
    end
    redis.call('HSET', sale, 'lost', 1)
  end
  return redis.error_reply('LOST the sale')
end

-- pool moves every node's share of a food, including a dead node's, to the shared count, and tells the
-- nodes. A node that misses the message finds its share gone, and uses the shared count anyway.
local function pool(food)
  local units, found = 0, false
  for node = 1, tonumber(redis.call('HGET', sale, 'nodes') or 0) do
    local share = redis.call('HGET', shares, node .. ':' .. food)
    if share then
      units, found = units + share, true
      redis.call('HDEL', shares, node .. ':' .. food)
    end
  end
  if found then
    redis.call('HINCRBY', stock, food, units)
    redis.call('PUBLISH', shares, food)
  end
  return units
end

