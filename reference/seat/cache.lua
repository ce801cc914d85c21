-- Applies a batch of changes to the cache, and returns every node's recent changes.
-- KEYS: a hash from a seat's index to "KEY EXPIRY", and a stream of changes.
-- ARGV: the id of the last stream entry that the caller has, then the changes, each "KIND KEY EXPIRY INDEX...".
-- Returns the time in ms, a digit for each change (1 if it was applied), the id of the last stream entry,
-- and the changes since the caller's.
local slots, stream = KEYS[1], KEYS[2]
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)

-- Data from another Redis process (a snapshot, a log or a replica) may lack a release, and would then refuse
-- a free seat.
local run = string.match(redis.call('INFO', 'server'), 'run_id:(%x+)')
if redis.call('HGET', slots, 'run') ~= run then
  redis.call('DEL', slots, stream)
  redis.call('HSET', slots, 'run', run)
end

local function write(seats, value)
  for _, seat in ipairs(seats) do redis.call('HSET', slots, seat, value) end
  return true
end

local kinds = {}

function kinds.claim(seats, key, expiry)
  for _, slot in ipairs(redis.call('HMGET', slots, unpack(seats))) do
    if slot and tonumber(string.match(slot, ' (%d+)')) > now then return false end
  end
  return write(seats, key .. ' ' .. expiry)
end

-- A sold slot has the key 0, so this never frees one.
function kinds.free(seats, key)
  for i, slot in ipairs(redis.call('HMGET', slots, unpack(seats))) do
    if slot and string.match(slot, '%d+') == key then redis.call('HDEL', slots, seats[i]) end
  end
  return true
end

function kinds.sell(seats, _, expiry)
  return write(seats, '0 ' .. expiry)
end

local results, made = {}, {}
for i = 2, #ARGV do
  local kind, key, expiry, list = string.match(ARGV[i], '(%a+) (%d+) (%d+)(.*)')
  local seats = {}
  for seat in string.gmatch(list, '%d+') do seats[#seats + 1] = seat end
  local ok = kinds[kind](seats, key, expiry)
  results[i - 1] = ok and '1' or '0'
  if ok then made[#made + 1] = ARGV[i] end
end
if #made > 0 then
  redis.call('XADD', stream, 'MAXLEN', '~', 1000, '*', 'changes', table.concat(made, '\n'))
end

-- Let the keys of a reset or abandoned sale expire.
redis.call('EXPIRE', slots, 600)
redis.call('EXPIRE', stream, 600)

local last, lines = ARGV[1], {}
local read = redis.call('XREAD', 'STREAMS', stream, last)
for i, entry in ipairs(read and read[1][2] or {}) do
  last, lines[i] = entry[1], entry[2][2]
end
return {string.format('%.0f', now), table.concat(results), last, table.concat(lines, '\n')}
