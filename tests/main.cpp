#define DOCTEST_CONFIG_IMPLEMENT
#include <doctest/doctest.h>

#include <iostream>

#include <lanefold/isa.hpp>

int main(int count, char** arguments) {
  // Tests go through every ISA that the CPU has, so a run vouches for these alone.
  std::cout << "ISAs run:";
  for (const lanefold::Isa isa : lanefold::supported_isas()) std::cout << ' ' << to_string(isa);
  std::cout << '\n' << std::flush;
  return doctest::Context(count, arguments).run();
}
