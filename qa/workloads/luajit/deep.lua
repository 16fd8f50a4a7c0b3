-- Half of the time is 500 calls deep, and half 10,000.
local M = {}

local function spin()
    local x = 1
    for i = 1, 100000 do
        x = (x * 31 + i) % 1009
    end
    return x
end

local function descend(depth)
    return (depth == 1 and spin() or descend(depth - 1)) + 1
end

function M.serve()
    descend(500)
    descend(10000)
end

return M
