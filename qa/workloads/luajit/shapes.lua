-- Every kind of frame, each with a fair share of the time. shapes.txt lists the stacks.
local ffi = require("ffi")
ffi.cdef([[
    void *memchr(const void *bytes, int byte, size_t size);
    void qsort(void *items, size_t count, size_t size, int (*compare)(void *, void *));
]])

local M = {}

local function spin(rounds)
    local x = 1
    for i = 1, rounds do
        x = (x * 31 + i) % 1009
    end
    return x
end

local function variadic(...)
    return spin(500 * select("#", ...)) + 1
end

local function tail_calls()
    return spin(1000)
end

local function fails()
    spin(1000)
    error()
end

local function on_error()
    return spin(1000) + 1
end

local function protects()
    pcall(variadic, 1, 2)
    xpcall(fails, on_error)
end

local meta = {}

function meta.__index()
    return spin(1000) + 1
end

function meta.__concat()
    return spin(1000) + 1
end

local object = setmetatable({}, meta)

local function uses_metamethods()
    return object.missing + (object .. "text")
end

local function inner_body()
    while true do
        coroutine.yield(spin(1000))
    end
end

local inner = coroutine.wrap(inner_body)

local function outer_body()
    while true do
        coroutine.yield(inner())
    end
end

local outer = coroutine.create(outer_body)

local function resumes()
    coroutine.resume(outer)
end

local function replaces()
    spin(500)
end

local function substitutes()
    string.gsub("ab", ".", replaces)
end

local function compares()
    return spin(1000) * 0
end

local comparator = ffi.cast("int (*)(void *, void *)", compares)
local pair = ffi.new("int[2]")

local function calls_back()
    ffi.C.qsort(pair, 2, 4, comparator)
end
jit.off(calls_back)

local zeros = ffi.new("char[?]", 400000)

local function scans()
    return ffi.C.memchr(zeros, 1, 400000) == nil
end

local function computes()
    local sum = 0
    for i = 1, 400 do
        sum = sum + math.sin(i)
    end
    return sum
end

-- Nothing else holds these, so they would have no names.
M.inner_body, M.outer_body, M.compares = inner_body, outer_body, compares

function M.serve()
    tail_calls()
    protects()
    uses_metamethods()
    resumes()
    substitutes()
    calls_back()
    scans()
    computes()
end

return M
