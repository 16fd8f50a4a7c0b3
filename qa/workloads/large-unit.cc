// One unit of a large C++ program, with a megabyte of DWARF. It defines nothing global, so it can
// be linked in any number of times; each copy adds its work to the list of large-main.cc.
#include <algorithm>
#include <map>
#include <regex>
#include <string>
#include <vector>

void add_work(long (*work)(long));

namespace
{
struct Order {
    long price;
    std::string item;
};

__attribute__((noinline)) void rank(std::vector<Order> &orders)
{
    std::sort(orders.begin(), orders.end(),
              [](const Order &a, const Order &b) { return a.price < b.price; });
}

__attribute__((noinline)) long tally(const std::vector<Order> &orders)
{
    std::map<long, Order> by_price;
    for (const Order &order : orders)
        by_price[order.price % 97] = order;
    return by_price.size();
}

long work(long seed)
{
    std::vector<Order> orders;
    for (long i = 1; i < 2000; i++)
        orders.push_back({ (seed + i) * 7919 % 10007, "item" });
    rank(orders);
    return tally(orders) + (seed < 0 && std::regex_match(orders[0].item, std::regex("i.*")));
}

const bool added = (add_work(work), true);
} // namespace
