-- Spends its time in stacks of many shapes.
local function spin()
    local total = 0
    for i = 1, 20000 do total = (total + i) % 1021 end -- the busy line
    return total
end

local names = {}
names["größe"] = function() spin() end

function calculate()
    local unused
    names["größe"]() -- the calling line
end

local function descend(depth) if depth > 0 then descend(depth - 1) else spin() end end
local function compare() spin() end
local function sorting() table.sort({ 1, 2 }, compare) end

local lazy = setmetatable({}, { __index = function() spin() end })
local function step(_, done) return not done and spin() or nil end
local function iterating() for _ in step do end end

-- Each level has a buffer on the native stack, of 8 KB in some versions.
local function substitute(depth)
    string.gsub("a", "a", function() if depth > 0 then substitute(depth - 1) else spin() end end)
end

local function inner() while true do spin() coroutine.yield() end end
local resume_inner = coroutine.wrap(inner)
local function outer() while true do resume_inner() coroutine.yield() end end
local outer_thread = coroutine.create(outer)

local loaded = (loadstring or load)("local spin = ... spin()")

local function assorted()
    while true do
        calculate()
        sorting()
        descend(300)
        local _ = lazy.price
        iterating()
        substitute(5)
        coroutine.resume(outer_thread)
        loaded(spin)
    end
end

io.write("0 0\n")
io.flush()
assorted()
