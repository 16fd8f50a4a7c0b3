# Spends its time in stacks of the shapes that ARGV[0] names.
require "zlib"

def spin(turns = 20_000)
  total = 0
  total += turns & 3 while (turns -= 1) > 0 # the busy line
  total
end

def größe = spin

# It is long, since the lines of a method's first instructions are looked up in another way.
def 計算(n = 1)
  n = [n + 1, n - 2, n * 3, n / 4, n % 5, n & 6, n | 7, n + 8, n - 9, n * 10, n / 11, n % 12].min % 9
  n = [n + 1, n - 2, n * 3, n / 4, n % 5, n & 6, n | 7, n + 8, n - 9, n * 10, n / 11, n % 12].min % 9
  n = [n + 1, n - 2, n * 3, n / 4, n % 5, n & 6, n | 7, n + 8, n - 9, n * 10, n / 11, n % 12].min % 9
  n = [n + 1, n - 2, n * 3, n / 4, n % 5, n & 6, n | 7, n + 8, n - 9, n * 10, n / 11, n % 12].min % 9
  n = [n + 1, n - 2, n * 3, n / 4, n % 5, n & 6, n | 7, n + 8, n - 9, n * 10, n / 11, n % 12].min % 9
  n = [n + 1, n - 2, n * 3, n / 4, n % 5, n & 6, n | 7, n + 8, n - 9, n * 10, n / 11, n % 12].min % 9
  n = [n + 1, n - 2, n * 3, n / 4, n % 5, n & 6, n | 7, n + 8, n - 9, n * 10, n / 11, n % 12].min % 9
  n = [n + 1, n - 2, n * 3, n / 4, n % 5, n & 6, n | 7, n + 8, n - 9, n * 10, n / 11, n % 12].min % 9
  n = [n + 1, n - 2, n * 3, n / 4, n % 5, n & 6, n | 7, n + 8, n - 9, n * 10, n / 11, n % 12].min % 9
  größe # the calling line
  n
end

def descend(depth) = depth.zero? ? spin : descend(depth - 1)
def sorting = [1].sort_by { spin }

def produce
  Fiber.yield(spin) while true
end

def assorted
  fiber = Fiber.new { produce }
  while true
    計算
    sorting
    fiber.resume
    descend(300)
  end
end

def left
  spin while true
end

def right
  spin while true
end

def squeeze
  data = Random.bytes(1 << 22)
  Zlib.deflate(data) while true
end

def threads
  Thread.new { left }
  Thread.new { squeeze }
  right
end

$stdout.sync = true
puts "0 0"
send(ARGV[0])
