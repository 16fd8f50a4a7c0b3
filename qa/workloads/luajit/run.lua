-- Usage: run.lua MODULE [nojit]. Calls the module's serve() for ever, and reports its progress.
package.path = arg[0]:gsub("run.lua$", "?.lua")
if arg[2] == "nojit" then
    jit.off()
end
local module = require(arg[1])
if module.calibrate then
    module.calibrate()
end

local ffi = require("ffi")
ffi.cdef("int clock_gettime(int clock, long *time);")
local CLOCK_MONOTONIC = 1
local time = ffi.new("long[2]")
local served, reported = 0, 0
while true do
    for _ = 1, 100 do
        module.serve()
    end
    served = served + 100
    ffi.C.clock_gettime(CLOCK_MONOTONIC, time)
    local now = tonumber(time[0]) + tonumber(time[1]) / 1e9
    if now > reported + 0.05 then
        io.stdout:write(string.format("%d %.6f\n", served, now))
        io.stdout:flush()
        reported = now
    end
end
