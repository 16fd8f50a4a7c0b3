# Spends its time in stacks of the shapes that ARGV[0] names.
require "zlib"

def spin(turns = 20_000)
  total = 0
  total += turns & 3 while (turns -= 1) > 0 # the busy line
  total
end

def größe
  spin
end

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

def descend(depth)
  depth.zero? ? spin : descend(depth - 1)
end

def sorting
  [1].sort_by { spin }
end

module Shop
  module Counting
    def count
      "a match makes the frame hold its method in another way" =~ /match/
      [1].each { spin }
    end
  end

  class Till
    include Counting

    def self.open
      new.count
    end
  end
end

def produce
  Fiber.yield(spin) while true
end

def assorted
  fiber = Fiber.new { produce }
  stranger = Class.new { def unnamed() spin end }.new
  while true
    Shop::Till.open
    stranger.unnamed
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
