-- Sends each request of a prepared pool once, for a set time. Then it lets the connections fall idle, so that
-- every request that was sent is answered and the stream's count can be checked exactly.
local ffi = require("ffi")
ffi.cdef("typedef struct { long s; long ns; } timespec; int clock_gettime(int, timespec *);")
local time = ffi.new("timespec")
local function now()
  ffi.C.clock_gettime(1, time)
  return tonumber(time.s) + tonumber(time.ns) / 1e9
end

local pool, tails, duration, started
local checked = false
sent, seconds = 0, 0

local function record()
  local header = pool:read("*l")
  if not header then return nil end
  local tail, length = header:match("(%d+) (%d+)")
  return pool:read(tonumber(length)) or "", tonumber(tail)
end

function init(args)
  pool, tails, duration = io.open(args[1], "rb"), {}, tonumber(args[2])
  for index = 0, tonumber(pool:read("*l")) - 1 do tails[index] = record() end
  for _ = 1, tonumber(args[3]) do record() end
end

function request()
  -- wrk calls this once before the run, to check it.
  if not checked then
    checked = true
    return wrk.format()
  end
  started = started or now()
  local head, tail
  if now() - started < duration then head, tail = record() end
  if not head then return "POST " end
  sent, seconds = sent + 1, now() - started
  return head .. tails[tail]
end

local threads = {}
function setup(thread) table.insert(threads, thread) end

function done(summary, latency)
  local errors = summary.errors
  io.write(string.format(
    'RESULT {"sent":%d,"seconds":%f,"answered":%d,"refused":%d,"broken":%d,"p50Ms":%f,"p99Ms":%f}\n',
    threads[1]:get("sent"), threads[1]:get("seconds"), summary.requests, errors.status,
    errors.connect + errors.read + errors.write, latency:percentile(50) / 1000, latency:percentile(99) / 1000
  ))
end
