/// Arrow's structs from bytes. What no consumer can check is kept true: each buffer is exactly as long as its array
/// says.
#include <cstring>
#include <deque>

#include "fuzz/targets.hpp"
#include "support/support.hpp"

namespace lanefold::fuzz {
namespace {

struct Layout {
  const char* format;
  int buffers;
  std::size_t bits;  ///< For each row, in the second buffer.
  int children;
};
constexpr std::array kLayouts{Layout{"n", 0, 0, 0},       Layout{"b", 2, 1, 0},    Layout{"c", 2, 8, 0},
                              Layout{"i", 2, 32, 0},      Layout{"l", 2, 64, 0},   Layout{"g", 2, 64, 0},
                              Layout{"d:5,2", 2, 128, 0}, Layout{"w:3", 2, 24, 0}, Layout{"u", 3, 32, 0},
                              Layout{"Z", 3, 64, 0},      Layout{"vu", 4, 128, 0}, Layout{"tsn:", 2, 64, 0},
                              Layout{"+l", 2, 32, 1},     Layout{"+L", 2, 64, 1},  Layout{"+s", 1, 0, 2}};

class Maker {
 public:
  explicit Maker(std::string_view bytes) : bytes_(bytes) {}

  ArrowSchema* any_schema(int depth) {
    const std::size_t size = take() % 16;
    std::string& format = texts_.emplace_back();
    while (format.size() < size) format += static_cast<char>(take());
    const unsigned shape = depth > 70 ? 0 : take();
    auto& children = child_schemas_.emplace_back();
    while (children.size() < shape % 4) children.push_back(shape > 250 ? nullptr : any_schema(depth + 1));
    return schema(format.c_str(), children, (shape & 4) != 0 ? any_schema(depth + 1) : nullptr);
  }

  std::pair<ArrowSchema*, ArrowArray*> any_array(int depth) {
    const Layout& layout = kLayouts[take() % (depth > 3 ? 12 : kLayouts.size())];
    const unsigned quirks = take();
    ArrowArray& array = arrays_.emplace_back(ArrowArray{small(), small(), small(), layout.buffers, layout.children});
    array.release = [](ArrowArray* self) { self->release = nullptr; };
    const auto rows =
        static_cast<std::size_t>(std::max<std::int64_t>(array.length, 0) + std::max<std::int64_t>(array.offset, 0));
    const bool has_offsets = layout.buffers == 3 || layout.children == 1;
    auto& buffers = buffer_lists_.emplace_back();
    buffers = {(quirks & 1) != 0 ? buffer((rows + 7) / 8) : nullptr,
               buffer(((rows + has_offsets) * layout.bits + 7) / 8)};
    if (layout.buffers == 3) {
      const std::int64_t end =
          layout.bits == 32 ? load<std::int32_t>(buffers[1], rows) : load<std::int64_t>(buffers[1], rows);
      buffers.push_back(end < 0 || end > 4096 ? nullptr : buffer(static_cast<std::size_t>(end)));
    } else if (layout.buffers == 4) {
      const std::int64_t size = take();
      buffers.push_back(buffer(static_cast<std::size_t>(size)));
      buffers.push_back(std::memcpy(buffer(8), &size, 8));
    }
    if (quirks > 250) buffers[1] = nullptr;
    if (quirks == 250) --array.n_buffers;
    array.buffers = buffers.data();

    auto& schemas = child_schemas_.emplace_back();
    auto& arrays = child_arrays_.emplace_back();
    for (int i = 0; i < layout.children; ++i)
      std::tie(schemas.emplace_back(), arrays.emplace_back()) = any_array(depth + 1);
    array.children = arrays.data();
    ArrowSchema* entries = nullptr;
    if ((quirks & 2) != 0 && depth <= 3) std::tie(entries, array.dictionary) = any_array(depth + 1);
    return {schema(layout.format, schemas, entries), &array};
  }

 private:
  unsigned take() { return take_byte(bytes_); }
  std::int64_t small() { return std::int64_t{take() % 40} - 1; }
  void* buffer(std::size_t size) {
    std::vector<char>& bytes = buffers_.emplace_back(size);
    for (char& byte : bytes) byte = static_cast<char>(take());
    return size == 0 ? &bytes + 1 : static_cast<void*>(bytes.data());
  }
  ArrowSchema* schema(const char* format, std::vector<ArrowSchema*>& children, ArrowSchema* entries) {
    return &schemas_.emplace_back(
        ArrowSchema{format, "v", nullptr, 0, std::ssize(children), children.data(), entries, [](ArrowSchema*) {}});
  }

  std::string_view bytes_;
  std::deque<std::string> texts_;
  std::deque<std::vector<char>> buffers_;
  std::deque<std::vector<const void*>> buffer_lists_;
  std::deque<ArrowSchema> schemas_;
  std::deque<ArrowArray> arrays_;
  std::deque<std::vector<ArrowSchema*>> child_schemas_;
  std::deque<std::vector<ArrowArray*>> child_arrays_;
};

}  // namespace

Target schema_target() {
  const auto run = [](std::string_view bytes) {
    Maker maker(bytes);
    const Schema schema = BatchImporter(*maker.any_schema(0)).schema();
    Released<ArrowSchema> again;
    export_schema(schema, &again.value);
    if (Type::row(BatchImporter(again.value).schema().fields) != Type::row(schema.fields)) std::abort();
    Job job;
    Operator(test::catalog(), job, schema, {Aggregate{{"v"}, {"count(*)"}}}).explain();
  };
  const auto seeds = [] {
    std::vector<std::string> all;
    for (const Layout& layout : kLayouts)
      all.push_back(std::string("\2+s\1") + static_cast<char>(std::strlen(layout.format)) + layout.format +
                    static_cast<char>(layout.children) + "\1i");
    return all;
  };
  return {"schema", run, seeds};
}

Target array_target() {
  const auto run = [](std::string_view bytes) {
    Maker maker(bytes);
    const auto [schema, array] = maker.any_array(0);
    const Column column = import_column(*schema, array);
    const Table input{{{{"v", column.type}}}, {Batch{column.size, {column}}}};
    Released<ArrowArray> again;
    export_column(column, &again.value);
    Job job;
    for (const Query& query :
         std::initializer_list<Query>{Aggregate{{"v"}, {"last_value(v)"}}, Aggregate{{"v", "v"}, {}},
                                      Select{{"show(v)"}, "v IS NOT NULL"}, Aggregate{{}, {"max(v)", "sum(v)"}}})
      run_query(test::catalog(), job, input, {query});
  };
  const auto seeds = [] {
    std::vector<std::string> all;
    for (std::size_t i = 0; i < kLayouts.size(); ++i) {
      for (const char quirks : {'\0', '\1', '\2'})
        all.push_back({static_cast<char>(i), quirks, 4, 0, 1, 5, 0, 4, 0, 1});
    }
    return all;
  };
  return {"array", run, seeds};
}

}  // namespace lanefold::fuzz
