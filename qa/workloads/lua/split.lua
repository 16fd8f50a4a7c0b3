-- Serves shop.lua's requests, of about arg[1] microseconds each.
package.path = arg[0]:gsub("split%.lua$", "?.lua")
local shop = require("shop")
collectgarbage() -- as in any program that has run for a while, the module's own code is gone

local function uptime()
    local file = io.open("/proc/uptime")
    local seconds = file:read("*n")
    file:close()
    return seconds
end

local began = os.clock()
shop.serve(10000)
local turns = math.floor(arg[1] / (os.clock() - began))
local served, reported = 0, 0
while true do
    shop.serve(turns)
    served = served + 100
    if os.clock() - reported >= 0.05 then
        reported = os.clock()
        io.write(served, " ", uptime(), "\n")
        io.flush()
    end
end
