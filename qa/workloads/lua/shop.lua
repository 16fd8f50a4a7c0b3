-- Requests whose time splits 40:30:20:10 between four paths. They all end in the same function, so
-- only the whole stack tells them apart. Parentheses keep a call from being a tail call.
--
-- It is a module, and with a line appended also a script for Redis.
local shop = {}

local function spin(turns)
    local total = 0
    for i = 1, turns do total = (total + i) % 1021 end
    return total
end

local function query(turns) return (spin(turns)) end
local function browse(turns) return (query(turns)) end

local function rank(turns) return (spin(turns)) end
local function search(turns) return (pcall(rank, turns)) end

local function rows(turns) coroutine.yield(spin(turns)) end
local function export(turns) return (coroutine.resume(coroutine.create(rows), turns)) end

local Cart = {}
function Cart:pay(turns) return (spin(turns)) end
local function checkout(turns) return (Cart:pay(turns)) end

-- Serves 100 requests.
function shop.serve(turns)
    for i = 1, 100 do
        local lot = i * 37 % 100
        local handler = lot < 40 and browse or lot < 70 and search or lot < 90 and export or checkout
        handler(turns)
    end
end

return shop
