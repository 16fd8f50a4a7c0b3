def spin(turns)
  total = 0
  turns.times { |i| total = (total + i) % 1021 }
  total
end

def heavy = spin(30000)
def light = spin(10000)

$stdout.sync = true
puts "0 0"
loop do
  heavy
  light
end
