// Sorts through a template, a lambda and an operator, for its argument's milliseconds of CPU time.
#include <algorithm>
#include <cstdlib>
#include <ctime>
#include <vector>

namespace shop
{
template <typename Price> struct Cart {
    std::vector<Price> prices = std::vector<Price>(20000);

    __attribute__((noinline)) void operator()(Price seed)
    {
        for (Price &price : prices)
            price = seed = seed * 1103515245 + 12345;
        std::sort(prices.begin(), prices.end(), [](Price a, Price b) { return a > b; });
    }
};
} // namespace shop

int main(int argc, char **argv)
{
    std::clock_t end = argc > 1 ? std::strtol(argv[1], nullptr, 10) * (CLOCKS_PER_SEC / 1000) : 0;
    shop::Cart<unsigned> cart;
    while (std::clock() < end)
        cart(argc);
}
