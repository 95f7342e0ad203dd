#include "workloads.hpp"

#include <algorithm>
#include <memory>

namespace lanefold::bench {
namespace {

constexpr std::size_t kCachedRows = 8 * kBlockRows;
/// An ordered map takes a microsecond a row.
constexpr std::size_t kMapRows = 2'000'000;

Table repeated(Table table, std::size_t times) {
  table.batches.resize(times, Batch(table.batches[0]));
  return table;
}

/// The plain loops take integer keys.
void add_plain_loop(Workload& workload, const Shape& shape, plain::Loop loop) {
  if (shape.spread == Keys::Text) return;
  workload.rivals.push_back({.name = "plain loop", .tolerance = loop == plain::Loop::Sum ? 1e-9 : 0, .plain = loop});
}

class Plan {
 public:
  Plan(const Catalog& catalog, bool full) : catalog_(catalog), full_(full) {}

  std::vector<Workload> make() {
    add_scalars();
    add_unkeyed();
    add_grouped();
    add_changelogs();
    add_retractable();
    add_windows();
    add_other_ways();
    add_builtins();
    return std::move(all_);
  }

 private:
  /// Workloads in a row often share their input, so the last one made is kept.
  std::function<Table()> rows_of(const Shape& shape) {
    return [shape, last = last_] {
      if (last->first != shape) *last = {shape, keyed_rows(shape)};
      return last->second;
    };
  }

  Workload& add(const char* group, const Shape& shape, const std::string& call) {
    Aggregate query{{}, {call}};
    if (shape.keys > 1) query.keys.emplace_back("k");
    return all_.emplace_back(
        Workload{group, call + ", " + shape.describe(), rows_of(shape), query,
                 full_ && shape == Shape{.keys = 10'000} ? Ways::BackendsOnEachIsa : Ways::Backends});
  }

  void add_scalars() {
    const auto numbers = [](TypeId type) {
      return [type] { return repeated(sample_table({{{"a", type}, {"b", type}}}, kCachedRows, 1), 64); };
    };
    all_.push_back({"scalar", "add, BIGINT", numbers(TypeId::BigInt), Select{{"add(a, b)"}}, Ways::BackendsOnEachIsa});
    all_.push_back({"scalar", "add, DOUBLE", numbers(TypeId::Double), Select{{"add(a, b)"}}, Ways::BackendsOnEachIsa});
    all_.push_back({"scalar", "bulk_discount", numbers(TypeId::Double), Select{{"bulk_discount(a, 0.5, b)"}},
                    Ways::BackendsOnEachIsa});
    all_.push_back({"scalar", "haversine", [] { return repeated(point_pairs(kCachedRows), 16); },
                    Select{{"haversine(a, b, c, d)"}}, Ways::BackendsOnEachIsa});
  }

  void add_unkeyed() {
    for (const auto& [call, columns] : {std::pair("weighted_avg(v, w)", std::vector<std::string>{"v", "w"}),
                                        {"sum(x)", {"x"}},
                                        {"weighted_avg(x, x)", {"x"}}}) {
      Workload& workload = add("no keys", {}, call);
      workload.ways = Ways::BackendsOnEachIsa;
      workload.streamed = columns;
    }
  }

  std::vector<Shape> matrix(std::initializer_list<int> retractions) const {
    std::vector<Shape> shapes;
    for (const std::size_t keys : {100U, 10'000U, 1'000'000U}) {
      for (const Keys spread : {Keys::Sparse, Keys::Zipf}) {
        for (const int percent : retractions)
          shapes.push_back({.keys = keys, .spread = spread, .retract_percent = percent});
      }
    }
    return shapes;
  }

  void add_grouped() {
    std::vector<Shape> shapes{{.keys = 10'000}, {.keys = 10'000, .retract_percent = 25}, {.keys = 1'000'000}};
    if (full_) shapes = matrix({0, 25});
    shapes.insert(shapes.end(), {{.keys = 100, .spread = Keys::Dense}, {.keys = 10'000, .spread = Keys::Text}});
    for (const Shape& shape : shapes) {
      add_plain_loop(add("grouped", shape, "weighted_avg(v, w)"), shape, plain::Loop::WeightedAvg);
      if (full_) add("grouped", shape, "avg(v)");
      if (!full_ && shape != Shape{.keys = 10'000}) continue;
      Workload& exact = add("grouped", shape, "sum(x)");
      add_plain_loop(exact, shape, plain::Loop::Sum);
      if (shape.retract_percent == 0)
        exact.rivals.push_back({"plain sum", {}, Aggregate{{"k"}, {"plain_sum(x)"}}, 1e-9});
    }
  }

  void add_changelogs() {
    for (const std::size_t keys : {100U, 10'000U, 1'000'000U}) {
      if (!full_ && keys != 10'000) continue;
      const Shape shape{.rows = 2'000'000, .keys = keys, .retract_percent = 25};
      Workload& workload = add("every change", shape, "weighted_avg(v, w)");
      std::get<Aggregate>(workload.query).emission = Emission::PerRow;
      add_plain_loop(workload, shape, plain::Loop::WeightedAvgChanges);
    }
  }

  void add_retractable() {
    const std::vector<Shape> quick{{.rows = 2'000'000, .keys = 10'000, .retract_percent = 25}};
    for (Shape shape : full_ ? matrix({25}) : quick) {
      if (full_) shape.rows = kMapRows;
      for (const std::string function : {"top2", "max", "min"}) {
        if (function != "top2" && !full_) continue;
        add("retractable", shape, function + "(i)")
            .rivals.push_back({"ordered map", {Backend::Row}, Aggregate{{"k"}, {"map_" + function + "(i)"}}});
      }
    }
    for (const std::size_t keys : {100U, 10'000U, 1'000'000U}) {
      if (full_) add("retractable", {.rows = kMapRows, .keys = keys}, "top2(i)");
    }
    Workload& incremental = add("retractable", quick[0], "top2_incremental(i)");
    incremental.query = Aggregate{{"k"}, {"top2_incremental(i)"}, Emission::PerRow};
    incremental.name = "top2_incremental(i) per row, 10k keys, 2M rows";
  }

  void add_windows() {
    const Shape shape{.rows = full_ ? 8'000'000U : 2'000'000U, .keys = 1000};
    const EventTime time{"t", 0};
    const auto add_window = [&](const std::string& name, const Shape& of, const Query& query) {
      all_.push_back({"windows", name + ", " + of.describe(), rows_of(of), query});
    };
    add_window("tumbling sum", shape, Window{{"k"}, {"sum(x)"}, time, 60'000});
    add_window("sliding sum over 10 panes", shape, Window{{"k"}, {"sum(x)"}, time, 600'000, 60'000});
    if (full_) add_window("session sum", shape, Window{{"k"}, {"sum(x)"}, time, 0, 0, 5000});
    for (const std::string function : {"max", "sum"}) {
      for (const std::int64_t frame : {10, 100'000}) {
        add_window("moving " + function + " of " + std::to_string(frame), {.rows = 1'000'000},
                   Over{{}, {function + "(x)"}, time, FrameUnit::Rows, frame - 1});
      }
    }
  }

  void add_other_ways() {
    const Rival two{"2 threads", {.threads = 2}};
    const Rival c{.name = "through C", .task = Task::RunThroughC};
    const char* group = "threads and C";
    const auto small_batches = [] {
      return repeated(sample_table({{{"a", TypeId::BigInt}, {"b", TypeId::BigInt}}}, 1000, 1), 1000);
    };
    all_.push_back({group,
                    "haversine, 2M rows",
                    [] { return point_pairs(2'000'000); },
                    Select{{"haversine(a, b, c, d)"}},
                    Ways::Backends,
                    {},
                    {two, c}});
    all_.push_back(
        {group, "add, batches of 1,000 rows", small_batches, Select{{"add(a, b)"}}, Ways::Backends, {}, {c}});
    for (Workload& workload : all_) {
      const bool large = workload.name == "weighted_avg(v, w), 1M keys";
      if (large || workload.name == "weighted_avg(v, w), 10k keys")
        workload.rivals.insert(workload.rivals.end(), {two, c});
      if (!large) continue;
      workload.rivals.insert(workload.rivals.end(), {{.name = "save", .task = Task::Save},
                                                     {.name = "save on 2", .job = two.job, .task = Task::Save},
                                                     {.name = "restore", .task = Task::Restore},
                                                     {.name = "restore on 2", .job = two.job, .task = Task::Restore}});
    }
  }

  /// Each built-in, on its DOUBLE overload if it has one. The whole matrix adds BIGINT, DECIMAL and STRING.
  void add_builtins() {
    for (const std::string& name : Catalog().names()) {
      auto chosen = usual_overloads(catalog_, name);
      if (!full_) chosen.resize(1);
      if (name == "cast") {
        all_.push_back({"built-ins", "cast(BIGINT)",
                        [] { return repeated(sample_table({{{"a", TypeId::BigInt}}}, kCachedRows, 1), 16); },
                        Select{{"CAST(a AS DOUBLE)"}}});
        continue;
      }
      for (const auto& overload : chosen) {
        const SampleWorkload sample = sample_workload(catalog_, *overload);
        all_.push_back({"built-ins", name + parameter_list(overload->signature),
                        [input = sample.input] { return input; }, sample.query});
      }
    }
  }

  const Catalog& catalog_;
  bool full_;
  std::shared_ptr<std::pair<std::optional<Shape>, Table>> last_ =
      std::make_shared<std::pair<std::optional<Shape>, Table>>();
  std::vector<Workload> all_;
};

}  // namespace

std::vector<std::shared_ptr<const Overload>> usual_overloads(const Catalog& catalog, const std::string& name) {
  std::vector<std::shared_ptr<const Overload>> chosen;
  for (const TypeId type : {TypeId::Double, TypeId::BigInt, TypeId::String, TypeId::Decimal, TypeId::Any}) {
    const auto& overloads = catalog.overloads(name);
    const auto last = std::find_if(overloads.rbegin(), overloads.rend(), [&](const auto& overload) {
      return !overload->signature.parameters.empty() && overload->signature.parameters[0].type.id == type;
    });
    if (last != overloads.rend()) chosen.push_back(*last);
  }
  if (chosen.empty()) chosen.push_back(catalog.overloads(name)[0]);
  return chosen;
}

std::string usual_call(const std::string& name, const std::string& column) {
  if (name == "listagg") return "listagg(CAST(" + column + " AS STRING))";
  if (name == "top_n" || name == "percentile") return name + "(" + column + (name == "top_n" ? ", 3)" : ", 0.9)");
  return name + "(" + column + (Catalog().overloads(name)[0]->signature.takes(1) || name == "count" ? ")" : ", w)");
}

std::vector<Workload> workloads(const Catalog& catalog, bool full) { return Plan(catalog, full).make(); }

}  // namespace lanefold::bench
