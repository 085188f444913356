// Threads that throw, wait on futures and run OpenMP loops while five images are saved.
#include <future>
#include <iostream>
#include <numeric>
#include <stdexcept>
#include <vector>

#include "tests/image/programs/saver.h"

static thread_local std::vector<long> numbers(1000, 1);

static bool throw_and_catch()
{
    do {
        try {
            throw std::runtime_error(
                std::to_string(std::accumulate(numbers.begin(), numbers.end(), 0L)));
        } catch (const std::exception &error) {
            if (std::string(error.what()) != "1000")
                return false;
        }
    } while (!saves_are_over());
    return true;
}

int main()
{
    auto first = std::async(std::launch::async, throw_and_catch);
    auto second = std::async(std::launch::async, throw_and_catch);
    save_in_background(5);
    while (first.wait_for(std::chrono::milliseconds(1)) != std::future_status::ready) {
        long sum = 0;
#pragma omp parallel for reduction(+ : sum)
        for (long i = 0; i < 100000; i++)
            sum += i * numbers[0];
        if (sum != 4999950000)
            return 1;
    }
    if (!first.get() || !second.get())
        return 1;
    std::cout << (was_restarted() ? "restarted" : "continued") << std::endl;
}
