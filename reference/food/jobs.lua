-- Runs a batch of adds and orders. Returns a letter for each, then the number of orders.
-- ARGV: the sale's id, the orders seen, this node's number, a bit for each food that it knows to be
-- pooled, the jobs. A job is a letter and a cart (user and serial number, 12 bytes), and then
--   A  a unit (the food's index in the catalog, id and price, 12 bytes) and a count (2 bytes)
--   O  the order's id (32 bytes)
local failed = checkSale(ARGV[1], ARGV[2])
if failed then return failed end
local node, pooled, jobs = ARGV[3], ARGV[4], ARGV[5]
local UNIT, LIMIT = 12, 3
local call, format = redis.call, string.format

local function add(cart, unit, count)
  local units = call('HGET', carts, cart) or ''
  if #units / UNIT + count > LIMIT then return 'F' end
  if count > 0 then units = units .. unit:rep(count) end
  for at = #units - UNIT + 1, 1, -UNIT do
    if count >= 0 then break end
    if units:sub(at, at + UNIT - 1) == unit then
      units, count = units:sub(1, at - 1) .. units:sub(at + UNIT), count + 1
    end
  end
  call('HSET', carts, cart, units)
  return '.'
end

-- rows returns a row for each food in a cart, in the order first added, and the total.
local function rows(units)
  local list, total = {}, 0
  for at = 1, #units, UNIT do
    local index, id, price = struct.unpack('>i4i4i4', units, at)
    local i = 1
    while list[i] and list[i].index ~= index do i = i + 1 end
    list[i] = list[i] or {index = index, food = format('%d', id), count = 0}
    list[i].count, total = list[i].count + 1, total + price
  end
  return list, total
end

-- source finds the hash and field that can supply a row, or returns false. It pools a share that is nearly
-- used up, and pools every share before it reports a food as sold out.
local function source(row)
  local known = pooled:byte(bit.rshift(row.index, 3) + 1)
  if known and bit.band(known, bit.lshift(1, row.index % 8)) == 0 then
    row.hash, row.field = shares, node .. ':' .. row.food
    local share = call('HGET', shares, row.field)
    if share and share - row.count >= LIMIT then return true end
    if share then pool(row.food) end
  end
  row.hash, row.field = stock, row.food
  local left = tonumber(call('HGET', stock, row.food))
  return left >= row.count or left + pool(row.food) >= row.count
end

local function order(cart, id)
  local user = format('%d', (struct.unpack('>i4', cart)))
  if call('HEXISTS', orders, user) == 1 then return 'L' end
  local list, total = rows(call('HGET', carts, cart) or '')
  if #list == 0 then return 'E' end
  for _, row in ipairs(list) do
    if not source(row) then return 'S' end
  end
  for i, row in ipairs(list) do
    call('HINCRBY', row.hash, row.field, format('%d', -row.count))
    list[i] = format('{"food_id":%s,"count":%d}', row.food, row.count)
  end
  call('HSET', orders, user,
    format('{"id":"%s","user_id":%s,"items":[%s],"total":%d}', id, user, table.concat(list, ','), total))
  return '.'
end

local answers, at = {}, 1
while at <= #jobs do
  local a, b, c
  if jobs:byte(at) == 65 then -- 'A'
    a, b, c, at = struct.unpack('>xc12c12i2', jobs, at)
    answers[#answers + 1] = add(a, b, c)
  else
    a, b, at = struct.unpack('>xc12c32', jobs, at)
    answers[#answers + 1] = order(a, b)
  end
end
return {table.concat(answers), call('HLEN', orders)}
