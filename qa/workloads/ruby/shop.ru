# A Rack application for puma. Three of four requests render a page, and the fourth a report. Each
# sort counts the CPU time that it takes, which /spent gives.
require "erb"
require "json"

class Shop
  PAGE = ERB.new("<% items.each do |item| %><li><%= ERB::Util.h(item[:name]) %></li><% end %>")
  PAGE.def_method(self, "render(items)")

  def initialize
    @items = Array.new(200) { |i| { name: "<item #{i}>", price: i * 7 % 100 } }
    @spent = { page: 0.0, report: 0.0 }
  end

  def page
    render(@items)
  end

  def report
    JSON.generate(@items.group_by { |item| item[:price] }.transform_values(&:size))
  end

  def timed(sort)
    began = Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID)
    body = send(sort)
    @spent[sort] += Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID) - began
    body
  end

  def call(env)
    body = env["PATH_INFO"] == "/spent" ? @spent.values.join(" ") : timed(rand(4).zero? ? :report : :page)
    [200, { "content-type" => "text/plain" }, [body]]
  end
end

run Shop.new
