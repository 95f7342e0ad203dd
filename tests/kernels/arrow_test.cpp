#include <sys/mman.h>
#include <unistd.h>

#include <cstring>
#include <deque>
#include <numeric>

#include "support/support.hpp"

namespace lanefold::test {
namespace {

/// Builds Arrow's structs by hand, with each buffer ending at a page that may not be touched.
class Producer {
 public:
  struct Node {
    ArrowSchema* schema;
    ArrowArray* array;
  };

  Producer() = default;
  Producer(const Producer&) = delete;
  Producer& operator=(const Producer&) = delete;
  ~Producer() {
    for (const auto& [start, size] : mappings_) munmap(start, size);
  }

  template <class T>
  const void* buffer(const std::vector<T>& items) {
    const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
    const std::size_t bytes = items.size() * sizeof(T);
    const std::size_t usable = (bytes / page + 1) * page;
    auto* start =
        static_cast<char*>(mmap(nullptr, usable + page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    mappings_.emplace_back(start, usable + page);
    REQUIRE(mprotect(start + usable, page, PROT_NONE) == 0);
    return bytes == 0 ? start + usable : std::memcpy(start + usable - bytes, items.data(), bytes);
  }
  const void* text(std::string_view bytes) { return buffer(std::vector(bytes.begin(), bytes.end())); }
  const void* bits(std::string_view ones) {
    std::vector<std::uint8_t> bytes((ones.size() + 7) / 8);
    for (std::size_t i = 0; i < ones.size(); ++i) bytes[i / 8] |= static_cast<std::uint8_t>((ones[i] - '0') << (i % 8));
    return buffer(bytes);
  }

  Node node(const char* format, std::int64_t length, std::vector<const void*> buffers,
            const std::vector<Node>& children = {}) {
    auto& schemas = child_schemas_.emplace_back();
    auto& arrays = child_arrays_.emplace_back();
    for (const Node& child : children) {
      schemas.push_back(child.schema);
      arrays.push_back(child.array);
    }
    auto& held = buffers_.emplace_back(std::move(buffers));
    return {&schemas_.emplace_back(ArrowSchema{format, "v", nullptr, 0, std::ssize(children), schemas.data(), nullptr,
                                               [](ArrowSchema*) {}}),
            &arrays_.emplace_back(
                ArrowArray{length, -1, 0, std::ssize(held), std::ssize(children), held.data(), arrays.data(), nullptr,
                           [](ArrowArray* array) { ++*static_cast<int*>(array->private_data); }, &releases})};
  }
  static Node sliced(Node whole, std::int64_t offset, std::int64_t length) {
    whole.array->offset = offset;
    whole.array->length = length;
    return whole;
  }
  static Node encoded(Node indices, Node dictionary) {
    indices.schema->dictionary = dictionary.schema;
    indices.array->dictionary = dictionary.array;
    return indices;
  }
  static Table imported(Node batch) {
    const BatchImporter importer(*batch.schema);
    return {importer.schema(), {importer.import(batch.array)}};
  }
  Table column(Node only) { return imported(node("+s", only.array->length, {nullptr}, {only})); }

  int releases = 0;

 private:
  std::vector<std::pair<void*, std::size_t>> mappings_;
  std::deque<ArrowSchema> schemas_;
  std::deque<ArrowArray> arrays_;
  std::deque<std::vector<const void*>> buffers_;
  std::deque<std::vector<ArrowSchema*>> child_schemas_;
  std::deque<std::vector<ArrowArray*>> child_arrays_;
};

using Ints = std::vector<std::int32_t>;
using Longs = std::vector<std::int64_t>;

TEST_CASE("a slice's offset applies to its validity, and a parent's to its children") {
  Producer p;
  const auto whole = [&] {
    return p.node("l", 11, {p.bits("11011011101"), p.buffer(Longs{1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024})});
  };
  CHECK(aggregate(p.column(Producer::sliced(whole(), 3, 7)), {"sum(v)", "count(v)"}) == "472|5");
  CHECK(aggregate(
            Producer::imported(Producer::sliced(p.node("+s", 0, {nullptr}, {Producer::sliced(whole(), 1, 10)}), 2, 7)),
            {"sum(v)", "count(v)"}) == "472|5");
  CHECK(aggregate(p.column(Producer::sliced(p.node("+s", 0, {nullptr}, {whole()}), 3, 7)),
                  {"sum(v.v)", "count(v.v)"}) == "472|5");
}

TEST_CASE("an unknown null count means that the validity buffer decides") {
  Producer p;
  CHECK(aggregate(p.column(p.node("l", 2, {nullptr, p.buffer(Longs{6, 7})})), {"sum(v)"}) == "13");
  CHECK(aggregate(p.column(p.node("l", 2, {p.bits("10"), p.buffer(Longs{6, 7})})), {"sum(v)"}) == "6");
}

TEST_CASE("bytes under a NULL never raise") {
  Producer p;
  CHECK(evaluate(p.column(p.node("l", 2, {p.bits("10"), p.buffer(Longs{4, 0})})), "20 / v") == "5, NULL");
  const Table hidden = p.column(p.node("l", 2, {p.bits("10"), p.buffer(Longs{4, kMaxLong})}));
  CHECK(evaluate(hidden, "v + v") == "8, NULL");
  CHECK(aggregate(hidden, {"var_pop(v)", "sum_of_gains(-9, v)"}) == "0.0|13");
}

TEST_CASE("a string's encoding does not change the answer") {
  Producer p;
  const auto dictionary = p.node("u", 3, {p.bits("101"), p.buffer(Ints{0, 1, 1, 2}), p.text("pp")});
  const Table keys = p.column(
      Producer::encoded(p.node("c", 4, {p.bits("1110"), p.buffer(std::vector<std::int8_t>{0, 2, 1, -9})}), dictionary));
  CHECK(everywhere(keys, {Aggregate{{"v"}, {"count(*)"}}}) == Lines{"NULL|2", "p|2"});

  const std::string_view longer = "lane-ba, and more";
  std::array<std::array<char, 16>, 2> views{
      {{7, 0, 0, 0, 'l', 'a', 'n', 'e', '-', 'a', 'z'}, {17, 0, 0, 0, 'l', 'a', 'n', 'e'}}};
  for (const auto strings :
       {p.node("u", 2, {nullptr, p.buffer(Ints{0, 7, 24}), p.text("lane-azlane-ba, and more")}),
        p.node("U", 2, {nullptr, p.buffer(Longs{0, 7, 24}), p.text("lane-azlane-ba, and more")}),
        p.node("vu", 2,
               {nullptr, p.buffer(std::vector(views.begin(), views.end())), p.text(longer), p.buffer(Longs{17})})}) {
    const Table input = p.column(strings);
    CHECK(aggregate(input, {"min(v)", "max(upper(v))"}) == "lane-az|LANE-BA, AND MORE");
  }
}

TEST_CASE("a function of a dictionary runs once for each entry, and an unused entry does not raise") {
  Producer p;
  const auto entries = [&] { return p.node("u", 3, {nullptr, p.buffer(Ints{0, 1, 3, 4}), p.text("1.2x")}); };
  Ints indices(3000);
  for (std::size_t i = 0; i < indices.size(); ++i) indices[i] = static_cast<int>(i % 2);
  const Table input = p.column(
      Producer::encoded(p.node("i", 3000, {p.bits("0" + std::string(2999, '1')), p.buffer(indices)}), entries()));
  Job job;
  const Lines lengths = lines(run(job, input, {Select{{"or_zero(watched(char_length(v)))"}}}));
  CHECK(Lines(lengths.begin(), lengths.begin() + 3) == Lines{"0", "2", "1"});
  CHECK(job.counters["watched.calls"] == 3);
  CHECK(aggregate(input, {"sum(CAST(v AS DECIMAL(3,1)))"}) == "1799.0");
}

TEST_CASE("no kernel reads past a buffer, whatever its length and bit offset") {
  for (std::int64_t trial = 0; trial < 8 * 50; ++trial) {
    const std::int64_t offset = trial % 8;
    const std::int64_t total = offset + 1 + (trial < 8 * 48 ? trial / 8 : trial / 8 + 15);
    Producer p;
    std::string valid;
    Ints ends{0};
    for (int i = 0; i < total; ++i) {
      valid += i % 5 == 3 ? '0' : '1';
      ends.push_back(ends.back() + 1 + i % 2);
    }
    const auto size = static_cast<std::size_t>(total);
    std::vector<Producer::Node> columns{
        p.node("l", total, {p.bits(valid), p.buffer(Longs(size, 3))}),
        p.node("i", total, {nullptr, p.buffer(Ints(size, 2))}),
        p.node("g", total, {nullptr, p.buffer(std::vector(size, 0.5))}),
        p.node("b", total, {p.bits(valid), p.bits(valid)}),
        p.node("u", total, {nullptr, p.buffer(ends), p.text(std::string(static_cast<std::size_t>(ends.back()), 'a'))}),
        p.node("d:10,0", total, {nullptr, p.buffer(std::vector<Int128>(size, 4))})};
    for (std::size_t i = 0; i < columns.size(); ++i)
      columns[i].schema->name = std::array{"l", "i", "g", "b", "u", "d"}[i];
    const Table input =
        Producer::imported(Producer::sliced(p.node("+s", 0, {nullptr}, columns), offset, total - offset));
    const auto present = std::count(valid.begin() + offset, valid.end(), '1');
    const std::vector<Expression> calls{"sum(l + l)", "weighted_avg(l, i)",
                                        "avg(g * g)", "count(*) FILTER (WHERE b AND i < 3)",
                                        "avg(d)",     "min(upper(u)) FILTER (WHERE g = g)"};
    const std::vector<Expression> scalars{"sqrt(g) + sin(g)", "-i < i", "d * d", "concat(u, u)", "char_length(u)"};
    for_each_mode([&](Job& job) {
      CHECK(run(job, input, {Select{scalars}}).rows() == input.rows());
      CHECK(lines(run(job, input, {Aggregate{{}, calls}}))[0].starts_with(
          (present == 0 ? "NULL|NULL" : std::to_string(6 * present) + "|3") + "|0.25|" + std::to_string(present) +
          "|4.000000|A"));
      CHECK(run(job, input, {Select{{"u", "l", "d"}, "i = 2"}}).rows() == input.rows());
      CHECK(run(job, input, {Aggregate{{"u"}, {"sum(i)"}}}).rows() == std::min<std::size_t>(input.rows(), 2));
      CHECK(run(job, input, {Aggregate{{"u", "i"}, {"sum(d)"}}}).rows() == std::min<std::size_t>(input.rows(), 2));
    });
  }
}

TEST_CASE("import and export share buffers, and release them once, when the last user goes") {
  Producer p;
  const void* numbers = p.buffer(Longs{6, 7});
  ArrowArray exported{};
  {
    Job job;
    const Table output = run(job, p.column(p.node("l", 2, {nullptr, numbers})), {Select{{"v"}}});
    export_batch(output.batches[0], output.schema, &exported);
  }
  CHECK(exported.children[0]->buffers[1] == numbers);
  CHECK(p.releases == 0);
  exported.release(&exported);
  CHECK(p.releases == 1);
}

TEST_CASE("every type and row kind survives a stream's export and import") {
  Schema schema = schema_of(
      "a BOOLEAN, b TINYINT, c SMALLINT, d INT, e BIGINT, f FLOAT, g DOUBLE, h DECIMAL(30,4), i STRING, j BYTES, "
      "k DATE, l TIMESTAMP(6), m ARRAY<ROW<x STRING, y ARRAY<INT>>>",
      true);
  Random random(3);
  std::vector<Value::List> rows(200);
  std::vector<RowKind> kinds;
  for (Value::List& row : rows) {
    for (const Field& field : schema.fields)
      row.push_back(below(random, 5) == 0 ? kNull : sample_value(field.type, Variety::Wide, random));
    kinds.push_back(static_cast<RowKind>(below(random, 4)));
  }
  const Table original = in_batches({schema, {make_batch(schema, rows, kinds)}}, 67);
  ArrowArrayStream stream{};
  export_stream({schema,
                 [&, next = std::size_t{0}]() mutable {
                   return next < original.batches.size() ? std::optional(original.batches[next++]) : std::nullopt;
                 }},
                &stream);
  const Table back = collect(import_stream(&stream, "op"));
  CHECK(lines(back) == lines(original));
  CHECK(back.batches[2].row(0) == rows[134]);
}

TEST_CASE("a stream's failure keeps its message") {
  ArrowArrayStream stream{};
  export_stream({schema_of("v INT"), []() -> std::optional<Batch> { throw Error("the disk is gone"); }}, &stream);
  CHECK(error_of([&] { collect(import_stream(&stream)); }) == Mentions{"the disk is gone"});
}

TEST_CASE("Arrow's other numbers and dates are numbers and dates, and keep their type when passed on") {
  Producer p;
  const auto of = [&]<class T>(const char* format, const std::vector<T>& items) {
    return p.column(p.node(format, std::ssize(items), {nullptr, p.buffer(items)}));
  };
  const Table shorts = p.column(p.node("S", 3, {p.bits("101"), p.buffer(std::vector<std::uint16_t>{1, 2, 0xFFFE})}));
  CHECK(everywhere(shorts, {Select{{"v", "v + 1"}, "v > 0"}}) == Lines{"1|2", "65534|65535"});
  CHECK(everywhere(shorts, {Aggregate{{"v"}, {"sum(v)"}}}) == Lines{"1|1", "65534|65534", "NULL|NULL"});
  CHECK(evaluate(shorts, "coalesce(v, -1)") == "1, -1, 65534");
  Job job;
  CHECK(run(job, shorts, {Aggregate{{"v"}, {}}}).schema.fields[0].type == shorts.schema.fields[0].type);

  CHECK(evaluate(of("C", std::vector<std::uint8_t>{255}), "v - 256") == "-1");
  CHECK(evaluate(of("I", std::vector<std::uint32_t>{~0U}), "CAST(v AS STRING)") == "4294967295");
  const Table longs = of("L", std::vector<std::uint64_t>{~std::uint64_t{0}, 1});
  CHECK(aggregate(longs, {"sum(v)", "max(v)"}) == "18446744073709551616|18446744073709551615");
  CHECK(evaluate(longs, "CAST(v AS BIGINT)") == Mentions{"overflow"});
  CHECK(evaluate(of("d:9,2,32", Ints{-999999999}), "v * 2") == "-19999999.98");
  CHECK(evaluate(of("d:18,3,64", Longs{1500}), "CAST(v AS DOUBLE)") == "1.5");
  CHECK(evaluate(p.column(p.node("d:30,1,256", 1, {nullptr, p.buffer(Longs{-15, -1, -1, -1})})), "abs(v)") == "1.5");
  CHECK(evaluate(of("e", std::vector<std::uint16_t>{0x3E00, 0x8001, 0x7BFF, 0xFC00, 0x7E00}), "CAST(v AS DOUBLE)") ==
        "1.5, -5.960464477539063E-8, 65504.0, -Infinity, NaN");
  CHECK(evaluate(of("tdm", Longs{-86'400'000}), "v") == "1969-12-31");
  CHECK(evaluate(of("tdm", Longs{86'400'000}), "v = DATE '1970-01-02'") == "TRUE");
  CHECK(evaluate(of("tdm", Longs{1}), "CAST(v AS DATE)") == Mentions{"row 1: a date64 value is not a whole number"});
  CHECK(evaluate(of("tDs", Longs{1}), "abs(v)") == Mentions{"abs(Arrow duration 'tDs') has no overload"});
  CHECK(evaluate(p.column(p.node("n", 2, {})), "coalesce(v, 1)") == "1, 1");
}

TEST_CASE("a column of a type that is not supported is refused only where it is used") {
  Producer p;
  for (const char* format : {"+m", "+us:0", "+w:2", "+vl", "+r", "d:5,-2"}) {
    const Producer::Node other = p.node(format, 2, {});
    other.schema->name = "m";
    const Table input =
        Producer::imported(p.node("+s", 2, {nullptr}, {other, p.node("i", 2, {nullptr, p.buffer(Ints{3, 4})})}));
    CHECK(everywhere(input, {Select{{"m", "v"}, "v > 3"}, Select{{"v"}}}) == Lines{"4"});
    CHECK(aggregate(input, {"sum(v)"}) == "7");
    CHECK(evaluate(input, "m IS NULL") == Mentions{"column 'm': the type Arrow"});
    CHECK(everywhere(input, {Aggregate{{"m"}, {}}})[0] == Mentions{"column 'm': the type Arrow"});
    CHECK(evaluate(input, "m") == Mentions{"is not supported"});
    ArrowSchema exported{};
    CHECK(error_of([&] { export_schema(input.schema, &exported); }) == Mentions{"column 'm'"});
  }
}

TEST_CASE("a malformed array is refused, and still released") {
  Producer p;
  const auto fault_in = [&](Producer::Node bad) {
    const int before = p.releases;
    std::string message = error_of([&] { import_column(*bad.schema, bad.array); });
    CHECK(p.releases == before + 1);
    return message;
  };
  CHECK(fault_in(p.node("u", 2, {nullptr, p.buffer(Ints{0, 2, 1}), p.text("ab")})) == Mentions{"go backwards"});
  CHECK(fault_in(p.node("l", 2, {nullptr})) == Mentions{"wrong number of buffers"});
  CHECK(fault_in(p.node("l", 2, {nullptr, nullptr})) == Mentions{"values are missing"});
  CHECK(fault_in(p.node("l", -1, {nullptr, nullptr})) == Mentions{"negative"});
  CHECK(fault_in(p.node("+l", 1, {nullptr, p.buffer(Ints{0, 3})}, {p.node("i", 2, {nullptr, p.buffer(Ints{1, 2})})})) ==
        Mentions{"shorter than its parent"});
  CHECK(fault_in(Producer::encoded(p.node("i", 1, {nullptr, p.buffer(Ints{1})}),
                                   p.node("i", 1, {nullptr, p.buffer(Ints{5})}))) == Mentions{"out of range"});
  CHECK(fault_in(p.node("vu", 1, {nullptr, p.buffer(Ints{20, 0, 0, 0}), p.text("short"), p.buffer(Longs{5})})) ==
        Mentions{"outside its buffers"});
  CHECK(fault_in(p.node("d:40,2", 0, {nullptr, nullptr})) == Mentions{"precision from 1 to 38"});
}

TEST_CASE("an operator refuses a bad offset, view or index that the import left to it, before it reads there") {
  constexpr std::int32_t kRows = 200'000;
  const std::vector<std::vector<Query>> chains{{Aggregate{{"v"}, {"count()", "max(v)"}}},
                                               {Aggregate{{"v"}, {"last_value(v)"}, Emission::PerRow}},
                                               {Select{{"v"}, "v = 'b'"}, Aggregate{{"v"}, {"count()"}}},
                                               {Select{{"upper(v)"}}}};
  Producer p;
  const void* const text = p.text(std::string(kRows, 'a'));
  for (const std::size_t place : {1U, 1024U, 150'000U}) {
    for (const std::int32_t bad : {-1, kRows + 9000}) {
      Ints offsets(kRows + 1);
      std::iota(offsets.begin(), offsets.end(), 0);
      Ints indices(kRows);
      offsets[place] = indices[place] = bad;
      const auto strings = [&, values = p.buffer(offsets)] { return p.node("u", kRows, {nullptr, values, text}); };
      Ints views(4 * std::size_t{kRows});
      views[4 * place] = bad;
      const auto viewed = [&, values = p.buffer(views)] {
        return p.node("vu", kRows, {nullptr, values, p.text("short"), p.buffer(Longs{5})});
      };
      const auto coded = [&, values = p.buffer(indices)] {
        return Producer::encoded(p.node("i", kRows, {nullptr, values}),
                                 p.node("u", 1, {nullptr, p.buffer(Ints{0, 1}), p.text("a")}));
      };
      for (const std::vector<Query>& chain : chains) {
        for (Job job : {Job{}, Job{.threads = 2}, Job{Backend::Row}}) {
          for (const Producer::Node& column : {strings(), coded(), viewed()}) {
            const Producer::Node whole = p.node("+s", kRows, {nullptr}, {column});
            BatchImporter importer(*whole.schema);
            Operator op(catalog(), job, importer.schema(), chain);
            importer.feed_operator(op.columns_read());
            const Batch batch = importer.import(whole.array);
            CHECK(error_of([&] { op.push(batch, [](const Batch& /*rows*/) {}); }) == Mentions{"is not valid"});
          }
        }
      }
    }
  }
}

TEST_CASE("an operator also checks what the import left inside nested columns and dictionaries") {
  constexpr std::int32_t kRows = 200'000;
  Producer p;
  Ints good(kRows + 1);
  std::iota(good.begin(), good.end(), 0);
  const void* const text = p.text(std::string(kRows, 'a'));
  const void* const counting = p.buffer(good);
  for (const std::size_t place : {1U, 150'000U}) {
    Ints offsets = good;
    offsets[place] = kRows + 9000;
    const void* const bad = p.buffer(offsets);
    const auto strings = [&](const void* ends) { return p.node("u", kRows, {nullptr, ends, text}); };
    for (Job job : {Job{}, Job{.threads = 2}, Job{Backend::Row}}) {
      for (const Producer::Node& column :
           {p.node("+l", kRows, {nullptr, bad}, {strings(counting)}),
            p.node("+l", kRows, {nullptr, counting}, {strings(bad)}), p.node("+s", kRows, {nullptr}, {strings(bad)}),
            Producer::encoded(p.node("i", kRows, {nullptr, counting}), strings(bad))}) {
        const Producer::Node whole = p.node("+s", kRows, {nullptr}, {column});
        BatchImporter importer(*whole.schema);
        Operator op(catalog(), job, importer.schema(), {Aggregate{{"v"}, {"count()"}}});
        importer.feed_operator(op.columns_read());
        const Batch batch = importer.import(whole.array);
        CHECK(error_of([&] { op.push(batch, [](const Batch& /*rows*/) {}); }) == Mentions{"is not valid"});
      }
    }
  }
}

TEST_CASE("an operator reads the row kinds that the import left as text, and a bad one changes nothing") {
  constexpr std::int32_t kRows = 200'000;
  Producer p;
  Ints ends(kRows + 1);
  std::string names;
  for (std::size_t row = 0; row < kRows; ++row) {
    names += std::array{"+I", "+U", "-U", "+I", "-D"}[row % 5];
    ends[row + 1] = static_cast<std::int32_t>(names.size());
  }
  for (Job job : {Job{}, Job{.threads = 2}, Job{Backend::Row}}) {
    const auto rows_of = [&](const std::string& kinds) {
      const Producer::Node kind = p.node("u", kRows, {nullptr, p.buffer(ends), p.text(kinds)});
      kind.schema->name = "kind";
      return p.node("+s", kRows, {nullptr}, {kind, p.node("i", kRows, {nullptr, p.buffer(Ints(kRows, 3))})});
    };
    BatchImporter importer(*rows_of(names).schema, "kind");
    Operator op(catalog(), job, importer.schema(), {Aggregate{{"v"}, {"sum(v)"}}});
    importer.feed_operator(op.columns_read());
    const Batch bad = importer.import(rows_of(std::string(names).replace(300'000, 2, "+X")).array);
    CHECK(error_of([&] { op.push(bad, [](const Batch& /*rows*/) {}); }) == Mentions{"but is '+X'"});
    const std::array good{importer.import(rows_of(names).array)};
    CHECK(lines({op.output_schema(), run(op, good)}) == Lines{"3|120000"});
  }
}

}  // namespace
}  // namespace lanefold::test
