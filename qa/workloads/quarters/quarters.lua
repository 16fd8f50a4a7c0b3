local function spin(turns)
    local total = 0
    for i = 1, turns do total = (total + i) % 1021 end
    return total
end
local function heavy() return spin(30000) + 1 end
local function light() return spin(10000) + 1 end

io.write("0 0\n")
io.flush()
while true do Total = heavy() + light() end
