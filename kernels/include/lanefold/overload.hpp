/// What generated code hands to the catalog.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <lanefold/block.hpp>
#include <lanefold/context.hpp>
#include <lanefold/signature.hpp>

namespace lanefold {

/// Plug-ins share C++ structs and inline code with their host. Raise this whenever either changes.
inline constexpr int kPluginAbi = 4;

enum class FunctionKind : std::uint8_t { Scalar, Table, Aggregate, TableAggregate };
std::string_view to_string(FunctionKind kind);

/// Runs a body on rows [first, last) of plain arrays. False means that some row needs the careful path.
using DenseLoop = bool (*)(void* function, const void* const* arguments, std::size_t first, std::size_t last,
                           void* out);

struct LimbLoops;
struct RowResult;
struct TermTotals;
using RowCall = Datum (*)(void* function, std::span<const Datum> arguments, RowResult& result);

/// The part of an overload that is compiled once for each ISA. The arrays are indexed by Backend.
struct IsaCode {
  Isa isa = Isa::Portable;  ///< As the compiler's own macros tell it.
  std::array<DenseLoop, 3> map{};
  std::array<DenseLoop, 3> reduce{};
  RowCall row = nullptr;
  const LimbLoops* limbs = nullptr;
  bool (*guess)(void* function, const TermTotals* totals, std::size_t count, bool narrow, double* out) = nullptr;
};

struct Overload;

/// An opened instance of a function, with the loops that drive it.
class Kernel {
 public:
  Kernel(const Overload& overload, const Context& context);
  Kernel(const Kernel&) = delete;
  Kernel& operator=(const Kernel&) = delete;
  virtual ~Kernel();
  /// Calls the function's `close`, once. The destructor does so otherwise, but cannot report a failure.
  virtual void close() = 0;

  /// Whether the body uses a transcendental on lanes, so that its results differ between backends.
  virtual bool is_approximate() { return false; }

  Backend backend() const { return backend_; }
  Isa isa() const { return code_->isa; }

 protected:
  const IsaCode& code() const { return *code_; }
  /// The rows of `active` in which no argument is a NULL that its parameter does not take.
  const std::uint64_t* complete_rows(std::span<const Block> arguments, std::size_t rows, const std::uint64_t* active);
  bool is_complete(std::span<const Datum> arguments) const {
    for (const std::size_t index : strict_) {  // NOLINT(readability-use-anyofallof): its unrolling is slower here
      if (arguments[index].is_null()) return false;
    }
    return true;
  }

 private:
  const IsaCode* code_;
  Backend backend_;
  std::vector<std::size_t> strict_;
  RowBits complete_{};
};

/// What the generated code learns from the struct itself.
struct Implementation {
  std::unique_ptr<Kernel> (*open)(const Overload&, const Context&) = nullptr;
  Type (*result_type)(std::span<const Argument>) = nullptr;
  bool retracts = false;
  bool merges = false;
  bool saves = false;
  bool incremental = false;                        ///< Has emit_update_with_retract.
  bool summed = false;                             ///< Is written as terms, so it is exact however its rows are split.
  bool compact = false;                            ///< On insert-only input its state has a fixed size.
  const char* off_lanes = "it is not a C++ body";  ///< Why it does not run on lanes. Null if it does.
};

template <class K>
std::unique_ptr<Kernel> open_kernel(const Overload& overload, const Context& context) {
  return std::unique_ptr<Kernel>(new K(overload, context));
}

struct ConstructorParameter {
  std::string name;
  Value fallback;
};

/// What a manifest says of a function, whichever the overload.
struct FunctionInfo {
  std::string name;
  FunctionKind kind = FunctionKind::Scalar;
  std::string summary;
  bool deterministic = true;
  bool over_window_only = false;
  bool ignores_frame = false;    ///< In an OVER window it sees all its key's rows, up to and with each one.
  bool order_dependent = false;  ///< An aggregate whose result may depend on the order of its rows.
  bool exact_merge = false;      ///< Merging gives the very same result however the rows are split or ordered.
  bool unifies = false;          ///< Its arguments are cast to their common type before an overload is chosen.
  double tolerance = 0;          ///< How far float results of two backends may differ, relative to their size.
  Backend preferred = Backend::Highway;
  std::vector<ConstructorParameter> parameters;
  std::vector<std::optional<Value>> literals;  ///< For arguments that must be literals: what checks and timing pass.
};

/// Gives one IsaCode for each overload of a manifest. It may be called only on a CPU that has the ISA.
using IsaEntry = const IsaCode* (*)();

struct Overload {
  FunctionInfo info;
  Signature signature;
  Implementation implementation;
  std::array<IsaEntry, kIsaCount> entries{};
  std::size_t index = 0;
  /// For a function made at run time, such as one written in Python, which has this instead of `entries`.
  std::shared_ptr<void> host;

  const IsaCode& code(Isa isa) const;
  /// The backend that runs when `wanted` is asked for.
  Backend backend(Backend wanted, Isa isa) const;
  /// As `name(INT, INT) -> INT`.
  std::string describe() const { return info.name + to_string(signature); }
};

/// The overloads of one manifest.
class Module {
 public:
  explicit Module(const std::array<IsaEntry, kIsaCount>& entries);
  void add_function(FunctionInfo info);
  /// Adds to the last function.
  void add_overload(const char* signature, const Implementation& implementation);
  const std::vector<Overload>& overloads() const { return overloads_; }

 private:
  std::array<IsaEntry, kIsaCount> entries_{};
  FunctionInfo function_;
  std::vector<Overload> overloads_;
};

/// Calls the entry for this ISA, which the CPU must have.
template <class Code>
const Code& code_for(Isa isa, const std::array<const Code* (*)(), kIsaCount>& entries) {
  return *entries[static_cast<std::size_t>(require_supported(isa))]();
}

}  // namespace lanefold

#if defined(__x86_64__)
#define LANEFOLD_DECLARE_ISA_ENTRIES(Code, module) \
  extern "C" const Code *module##_portable(), *module##_sse42(), *module##_avx2(), *module##_avx512()
#define LANEFOLD_ISA_ENTRIES(module) {module##_portable, module##_sse42, module##_avx2, module##_avx512, nullptr}
#elif defined(__aarch64__)
#define LANEFOLD_DECLARE_ISA_ENTRIES(Code, module) extern "C" const Code *module##_portable(), *module##_neon()
#define LANEFOLD_ISA_ENTRIES(module) {module##_portable, nullptr, nullptr, nullptr, module##_neon}
#else
#define LANEFOLD_DECLARE_ISA_ENTRIES(Code, module) extern "C" const Code* module##_portable()
#define LANEFOLD_ISA_ENTRIES(module) {module##_portable}
#endif

#define LANEFOLD_DEFINE_PLUGIN(make_module)                                                            \
  extern "C" [[gnu::visibility("default")]] int lanefold_plugin_abi() { return lanefold::kPluginAbi; } \
  extern "C" [[gnu::visibility("default")]] lanefold::Module* lanefold_plugin_module() {               \
    return new lanefold::Module(make_module());                                                        \
  }
