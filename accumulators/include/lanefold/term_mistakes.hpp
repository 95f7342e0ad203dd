/// The ways in which a `terms` can fail to fit its signature. The generator has a message for each.
#pragma once

#include <lanefold/sum_accumulator.hpp>

namespace lanefold {

struct NamedTerms {
  int terms;
};
template <class F>
struct BesideNamedTerms : F, NamedTerms {};

/// Whatever its parameters: beside another member of that name, the name is ambiguous.
template <class B>
concept MeansTerms = !HasTerms<B> && !requires {
  typename B::Function::State;
} && !std::is_final_v<typename B::Function> && !requires { &BesideNamedTerms<typename B::Function>::terms; };

template <class B>
concept TermsGetNumbers = !MeansTerms<B> || Terms<B>::kNumeric || Terms<B>::kIgnoresArguments;
template <class B>
concept TermsTakePacks = !MeansTerms<B> || Terms<B>::is_callable();
template <class B>
concept TermsGiveTerms = !MeansTerms<B>;
template <class B>
concept TakesItsSums = !HasTerms<B> || HasValueOfSums<B>;

}  // namespace lanefold
