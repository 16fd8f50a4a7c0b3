# Loaded with -r, it writes each "caller;callee" that Ruby itself sees to the file $CALLS.
seen = {}
calls = File.open(ENV.fetch("CALLS"), "w")
calls.sync = true

TracePoint.new(:line, :call, :b_call, :c_call) do |event|
  labels = caller_locations(1, 2).map(&:label)
  labels.unshift(event.method_id.to_s) if event.event == :c_call
  next if labels.size < 2

  seen[labels.first(2)] ||= calls.write("#{labels[1]};#{labels[0]}\n")
end.enable
