// Runs the work of every copy of large-unit.cc in turn, for its argument's seconds.
#include <chrono>
#include <cstdlib>
#include <vector>

static std::vector<long (*)(long)> &works()
{
    static std::vector<long (*)(long)> list;
    return list;
}

void add_work(long (*work)(long))
{
    works().push_back(work);
}

int main(int argc, char **argv)
{
    using clock = std::chrono::steady_clock;
    auto end =
        clock::now() + std::chrono::seconds(argc > 1 ? std::strtol(argv[1], nullptr, 10) : 0);
    for (long seed = 0; clock::now() < end;)
        for (auto work : works())
            seed += work(seed);
}
