# Serves requests of about ARGV[0] microseconds, whose time splits 40:30:20:10 between four paths.
# They all end in the same method, so only the whole stack tells them apart.

def spin(turns)
  total = 0
  total += turns & 3 while (turns -= 1) > 0
  total
end

def query(turns)
  spin(turns)
end

def browse(turns)
  query(turns)
end

def search(turns)
  [turns].each { |each| spin(each) }
end

def rows
  yield
end

def export(turns)
  rows { spin(turns) }
end

class Cart
  def pay(turns)
    spin(turns)
  end
end

def checkout(turns)
  Cart.new.pay(turns)
end

def serve(turns)
  handlers = ([:browse] * 40 + [:search] * 30 + [:export] * 20 + [:checkout] * 10).shuffle
  served = 0
  reported = Process.clock_gettime(Process::CLOCK_MONOTONIC)
  while true
    handlers.each { |handler| send(handler, turns) }
    served += handlers.size
    now = Process.clock_gettime(Process::CLOCK_MONOTONIC)
    next if now - reported < 0.05

    puts "#{served} #{now}"
    reported = now
  end
end

$stdout.sync = true
began = Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID)
spin(300_000)
serve((ARGV[0].to_f * 0.3 / (Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID) - began)).to_i)
