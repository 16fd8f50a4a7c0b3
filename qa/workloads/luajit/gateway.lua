-- Requests of about 100 us, whose time divides 50:30:20 between login, search and report.
local M = {}

local function spin(rounds)
    local x = 1
    for i = 1, rounds do
        x = (x * 31 + i) % 1009
    end
    return x
end

local function rank(rounds)
    return spin(rounds) + 1
end

local function login(rounds)
    return spin(5 * rounds) + 1
end

local function search(rounds)
    return rank(3 * rounds) + 1
end

local function report(rounds)
    local _, result = pcall(rank, 2 * rounds)
    return result + 1
end

local routes = { login = login, search = search, report = report }
local order = { "login", "search", "report" }
local rounds, served = 1000, 0

function M.serve()
    served = served + 1
    return routes[order[served % 3 + 1]](rounds) + 1
end

-- Sizes the requests for this machine, and for whether the compiler is on.
function M.calibrate()
    local began = os.clock()
    for _ = 1, 300 do
        M.serve()
    end
    rounds = math.ceil(rounds * 300 * 100e-6 / (os.clock() - began))
end

return M
