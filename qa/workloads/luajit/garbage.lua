-- Most of its time is the garbage collector's, on behalf of two lines.
local M = {}

local kept = {}
for i = 1, 20000 do
    kept[i] = { i }
end

function M.serve()
    local sum = 0
    for i = 1, 1000 do
        sum = sum + i
        local unused = { sum }
        sum = sum + unused[1] % 3
        kept[i] = { sum, i } -- the first allocation
        sum = sum % 1000
        kept[i + 1000] = { sum, i } -- the second allocation
    end
    return sum
end

return M
