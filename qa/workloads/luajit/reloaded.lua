-- Loads and drops functions all the time, so that those of one chunk reuse the other's addresses.
local M = {}

local SOURCE = "local x = 1 for i = 1, 20000 do x = (x * 31 + i) % 1009 end return x"

local function run(name)
    loadstring(SOURCE, name)()
end
jit.off(run)

local function left()
    run("=left")
    collectgarbage()
end

local function right()
    run("=right")
    collectgarbage()
end

function M.serve()
    left()
    right()
end

return M
