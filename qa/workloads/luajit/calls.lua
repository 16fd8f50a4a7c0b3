-- A handler that spends its time in what nginx offers to Lua, and that waits in the middle.
local text = string.rep("word ", 4000)

local function digest()
    local sum = ngx.md5(text)
    return sum
end

local function match()
    local found = ngx.re.find(text, [[(\w+ ){3}\d]], "jo")
    return found
end

local function escape()
    local query = ngx.encode_args({ key = text })
    return query
end

digest()
ngx.sleep(0)
match()
ngx.thread.wait(ngx.thread.spawn(escape))
ngx.say("done")
