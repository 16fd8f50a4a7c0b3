# Does nothing but call and return, so that many samples fall while a frame is being pushed.

def left_leaf(list) = list
def left(list) = left_leaf(list)
def right_leaf(list) = list
def right(list) = right_leaf(list)
def native(list) = list.first

def calls(list)
  left(list)
  right(list)
  native(list)
end

def run(turns)
  list = [1]
  calls(list) while (turns -= 1) > 0
end

$stdout.sync = true
turns = 1
while true
  run(turns = [2 * turns, 20_000].min)
  puts "#{turns} 0"
end
