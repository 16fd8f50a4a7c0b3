-- One trace, which spends nearly all its time in functions that are not on the Lua stack.
local M = {}

local function leaf(x)
    if x < 0 then
        return 0
    end
    x = math.sin(x) + math.cos(x) + 3
    if x < 0 or x > 9 then
        return 0
    end
    return x
end

local object = setmetatable({}, {
    __add = function(_, x)
        return leaf(x) + 1
    end,
})

local function guarded(x)
    return object + x
end

local function middle(x)
    local _, result = pcall(guarded, x)
    return result + 1
end

function M.serve()
    local x = 1
    for i = 1, 1000 do
        x = middle(x + i)
    end
    return x
end

return M
