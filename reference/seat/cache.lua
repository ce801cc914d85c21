-- Applies a batch of changes to the cache, and returns what all nodes have changed lately.
-- KEYS: the slots (a hash from a seat's index to "TAG UNTIL"), and the news (a stream).
-- ARGV: the last news that the caller has, then the changes, each "KIND TAG UNTIL INDEX...".
-- Returns the time in ms, a digit for each change (1 if it was made), and the news.
local slots, news = KEYS[1], KEYS[2]
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)

-- Data from another run of Redis (a snapshot, a log, a replica) may lack a release, and would then
-- say no to a free seat.
local run = string.match(redis.call('INFO', 'server'), 'run_id:(%x+)')
if redis.call('HGET', slots, 'run') ~= run then
  redis.call('DEL', slots, news)
  redis.call('HSET', slots, 'run', run)
end

local function write(seats, value)
  for _, seat in ipairs(seats) do redis.call('HSET', slots, seat, value) end
  return true
end

local kinds = {}

function kinds.claim(seats, tag, ends)
  for _, slot in ipairs(redis.call('HMGET', slots, unpack(seats))) do
    if slot and tonumber(string.match(slot, ' (%d+)')) > now then return false end
  end
  return write(seats, tag .. ' ' .. ends)
end

-- A sold slot has the tag 0, so this never frees one.
function kinds.free(seats, tag)
  for i, slot in ipairs(redis.call('HMGET', slots, unpack(seats))) do
    if slot and string.match(slot, '%d+') == tag then redis.call('HDEL', slots, seats[i]) end
  end
  return true
end

function kinds.sell(seats, _, ends)
  return write(seats, '0 ' .. ends)
end

local verdicts, made = {}, {}
for i = 2, #ARGV do
  local kind, tag, ends, list = string.match(ARGV[i], '(%a+) (%d+) (%d+)(.*)')
  local seats = {}
  for seat in string.gmatch(list, '%d+') do seats[#seats + 1] = seat end
  local ok = kinds[kind](seats, tag, ends)
  verdicts[i - 1] = ok and '1' or '0'
  if ok then made[#made + 1] = ARGV[i] end
end
if #made > 0 then
  redis.call('XADD', news, 'MAXLEN', '~', 1000, '*', 'changes', table.concat(made, '\n'))
end

-- The keys of a sale that was reset or abandoned go away by themselves.
redis.call('EXPIRE', slots, 600)
redis.call('EXPIRE', news, 600)

local last, lines = ARGV[1], {}
local read = redis.call('XREAD', 'STREAMS', news, last)
for i, entry in ipairs(read and read[1][2] or {}) do
  last, lines[i] = entry[1], entry[2][2]
end
return {string.format('%.0f', now), table.concat(verdicts), last, table.concat(lines, '\n')}
