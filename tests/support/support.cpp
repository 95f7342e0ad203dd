#include "support/support.hpp"

#include <algorithm>
#include <map>

#include "functions/module.hpp"

namespace lanefold::test {
namespace {

std::string row_text(const Batch& batch, std::size_t row) {
  std::string text;
  for (const Column& column : batch.columns)
    text += (&column == batch.columns.data() ? "" : "|") + to_string(Value(column.at(row)), column.type);
  return text;
}

Lines outcome(Job& job, const Table& input, const std::vector<Query>& queries) {
  try {
    const Lines text = lines(run(job, input, queries));
    return agreement_for(catalog(), queries.back()).ordered ? text : sorted(text);
  } catch (const Error& error) {
    return {std::string("error: ") + error.what()};
  }
}

}  // namespace

const Catalog& catalog() {
  static const Catalog all = [] {
    Catalog extended;
    extended.add(test_functions_module());
    return extended;
  }();
  return all;
}

Schema schema_of(const std::string& fields, bool updating) {
  return {parse_type("ROW<" + fields + ">").children, updating};
}

Table table(const std::string& fields, const std::vector<Value::List>& rows) {
  const Schema schema = schema_of(fields);
  return {schema, {make_batch(schema, rows)}};
}

Table changelog(const std::string& fields, const std::vector<Value::List>& rows) {
  std::vector<Value::List> plain;
  std::vector<RowKind> kinds;
  for (const Value::List& row : rows) {
    kinds.push_back(parse_row_kind(row[0].get<std::string>()));
    plain.emplace_back(row.begin() + 1, row.end());
  }
  const Schema schema = schema_of(fields, true);
  return {schema, {make_batch(schema, plain, kinds)}};
}

Table values(const std::string& type, const Value::List& items) {
  std::vector<Value::List> rows;
  bool updating = false;
  for (const Value& item : items) {
    const bool retracted = std::holds_alternative<Value::List>(item.variant());
    rows.push_back({retracted ? "-D" : "+I", retracted ? item.get<Value::List>()[0] : item});
    updating = updating || retracted;
  }
  Table result = changelog("v " + type, rows);
  result.schema.updating = updating;
  return result;
}

Table in_batches(const Table& input, std::size_t size) {
  Table cut{input.schema, {}};
  for (const Batch& batch : input.batches) {
    for (std::size_t first = 0; first < batch.size; first += size)
      cut.batches.push_back(batch.slice(first, std::min(size, batch.size - first)));
  }
  return cut;
}

Lines lines(const Table& output) {
  Lines text;
  for (const Batch& batch : output.batches) {
    for (std::size_t row = 0; row < batch.size; ++row) {
      text.push_back((output.schema.updating ? std::string(to_string(batch.kind(row))) + " " : "") +
                     row_text(batch, row));
    }
  }
  return text;
}

Lines sorted(Lines text) {
  std::ranges::sort(text);
  return text;
}

Lines final_lines(const Table& output) {
  std::map<std::string, int> counts;
  for (const Batch& batch : output.batches) {
    for (std::size_t row = 0; row < batch.size; ++row) {
      if ((counts[row_text(batch, row)] += retracts(batch.kind(row)) ? -1 : 1) < 0)
        FAIL("retracts a row that is not there: " << row_text(batch, row));
    }
  }
  Lines text;
  for (const auto& [line, count] : counts) text.insert(text.end(), static_cast<std::size_t>(count), line);
  return text;
}

void for_each_mode(const std::function<void(Job&)>& body) {
  for (const Isa isa : supported_isas()) {
    for (const Backend backend : {Backend::Row, Backend::Loop, Backend::Xsimd, Backend::Highway}) {
      if (isa == Isa::Portable ? backend == Backend::Xsimd || backend == Backend::Highway : backend == Backend::Row)
        continue;
      INFO(std::string(to_string(backend)), " on ", std::string(to_string(isa)));
      Job job{backend, isa};
      body(job);
    }
  }
}

void for_both_engines(const std::function<void(Job&)>& body) {
  for (const Backend backend : {Backend::Row, Backend::Auto}) {
    INFO(std::string(to_string(backend)));
    Job job{backend};
    body(job);
  }
}

Table run(Job& job, const Table& input, const std::vector<Query>& queries) {
  return run_query(catalog(), job, input, queries);
}

Lines everywhere(const Table& input, const std::vector<Query>& queries) {
  Job threaded{.threads = 2};
  Lines first = outcome(threaded, input, queries);
  for_each_mode([&](Job& job) {
    CHECK(outcome(job, input, queries) == first);
    if (input.rows() < 100) CHECK(outcome(job, in_batches(input, 1), queries) == first);
  });
  return first;
}

std::string evaluate(const Table& input, const std::string& expression) {
  std::string text;
  const Lines rows = everywhere(input, {Select{{expression}}});
  for (const std::string& line : rows) text += (&line == rows.data() ? "" : ", ") + line;
  return text;
}

std::string evaluate(const std::string& constant) { return evaluate(table("unused INT", {{0}}), constant); }

std::string aggregate(const Table& input, const std::vector<Expression>& calls) {
  const Lines rows = everywhere(input, {Aggregate{{}, calls}});
  REQUIRE(rows.size() == 1);
  return rows[0];
}

std::string error_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

}  // namespace lanefold::test
