/// Ties a function's struct to one of its signatures.
#pragma once

#include <cstddef>
#include <span>
#include <utility>

#include <lanefold/overload.hpp>
#include <lanefold/results.hpp>

namespace lanefold {

/// `Binding<F, Result(Parameters...), ConstructorParameters...>` is what generated code writes for an overload.
template <class F, class Shape, class... Cs>
struct Binding;

template <class F, class R, class... Ps, class... Cs>
struct Binding<F, R(Ps...), Cs...> {
  using Function = F;
  using Result = R;
  using Parameters = std::tuple<Ps...>;
  template <class G>
  using WithFunction = Binding<G, R(Ps...), Cs...>;

  static constexpr bool kConstructible = requires(const Cs&... values) { F{values...}; };

  static F construct(const Context& context) {
    return [&]<std::size_t... I>(std::index_sequence<I...>) {
      return F{context.parameters[I].template get<Cs>()...};
    }(std::index_sequence_for<Cs...>());
  }

  /// Calls `call(arguments...)` with the arguments of a BlockRow or a DatumRow.
  template <class Source, class Call>
  [[gnu::always_inline]] static decltype(auto) apply(const Source& source, Call&& call) {
    return apply_indexed(source, call, std::index_sequence_for<Ps...>());
  }

 private:
  template <class Source, class Call, std::size_t... I>
  [[gnu::always_inline]] static decltype(auto) apply_indexed([[maybe_unused]] const Source& source, Call& call,
                                                             std::index_sequence<I...> /*indices*/) {
    return call(read_parameter<Ps>(source, I)...);
  }
};

/// Converts to whichever number a parameter is.
struct AnyNumber {
  template <FixedWidth To>
  operator To() const;  // NOLINT(google-explicit-constructor)
};

/// Defines `Name<F, Parameters, Lead...>`: whether `method(lead..., parameters...)` can be called without narrowing.
/// Braces make narrowing an error, and since they defeat deduction they also tell a template from a plain method.
#define LANEFOLD_DEFINE_PROBE(Name, method)           \
  template <class F, class Parameters, class... Lead> \
  inline constexpr bool Name = false;                 \
  template <class F, class... Ps, class... Lead>                                                           \
  inline constexpr bool Name<F, std::tuple<Ps...>, Lead...> =                                              \
      requires(F& f, Lead&... lead, Ps... arguments) { f.method(lead..., arguments...); } &&               \
      (                                                                                                    \
          requires(F& f, Lead&... lead, Ps... arguments) { f.method(lead..., {arguments}...); } ||         \
          !requires(F& f, Lead&... lead, std::conditional_t<FixedWidth<Ps>, AnyNumber, Ps>... arguments) { \
            f.method(lead..., {arguments}...);                                                             \
          })

template <class B>
concept HasOpen = requires(typename B::Function& f, const Context& context) { f.open(context); };
template <class B>
concept HasClose = requires(typename B::Function& f) { f.close(); };
template <class B>
concept HasResultType = requires(std::span<const Argument> arguments) { Type(B::Function::result_type(arguments)); };

/// A constructed and opened function.
template <class B>
class Instance {
 public:
  explicit Instance(const Context& context) : function(B::construct(context)) {
    if constexpr (HasOpen<B>) function.open(context);
  }
  Instance(const Instance&) = delete;
  Instance& operator=(const Instance&) = delete;
  ~Instance() {
    try {
      close();
    } catch (...) {  // NOLINT(bugprone-empty-catch): only an abandoned or failed operator gets here unclosed
    }
  }

  void close() {
    if constexpr (HasClose<B>) {
      if (!std::exchange(closed_, true)) function.close();
    }
  }

  typename B::Function function;

 private:
  bool closed_ = false;
};

template <class B>
constexpr auto result_type_of() -> Type (*)(std::span<const Argument>) {
  if constexpr (HasResultType<B>) {
    return [](std::span<const Argument> arguments) { return Type(B::Function::result_type(arguments)); };
  } else {
    return nullptr;
  }
}

}  // namespace lanefold
