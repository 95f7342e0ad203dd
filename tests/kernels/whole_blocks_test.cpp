/// The built-ins' `eval_block`, against the row engine, which calls only their `eval` and so leaves patterns to RE2.
#include <lanefold/builtins/patterns.hpp>

#include "support/support.hpp"

namespace lanefold::test {
namespace {

std::string pick(Random& random, const Lines& choices) { return choices[below(random, choices.size())]; }

Table random_texts(Random& random, std::size_t rows, const Lines& letters) {
  Value::List texts;
  for (std::size_t row = 0; row < rows; ++row) {
    std::string text;
    for (std::size_t size = below(random, row % 40 == 0 ? 300 : 14); size > 0; --size) text += pick(random, letters);
    texts.push_back(below(random, 30) == 0 ? kNull : Value(text));
  }
  return values("STRING", texts);
}

/// Gives the lines that both engines agree on.
Lines in_both(const Table& input, const Query& query) {
  Job by_row{.backend = Backend::Row, .time_zone = "America/New_York"};
  Job by_block{.time_zone = by_row.time_zone};
  const Lines expected = lines(run(by_row, input, {query}));
  Lines found = lines(run(by_block, input, {query}));
  const auto [own, theirs] = std::ranges::mismatch(found, expected);
  REQUIRE(found.size() == expected.size());
  if (own != found.end()) REQUIRE(*own == *theirs);
  return found;
}

Expression call_on_text(const std::string& function, const Value::List& constants) {
  std::vector<Expression> arguments{Expression::column("v")};
  for (const Value& constant : constants)
    arguments.push_back(Expression::literal(constant, constant == Value(1) ? TypeId::Int : TypeId::String));
  return Expression::call(function, std::move(arguments));
}

TEST_CASE("a chain of classes matches as RE2 does") {
  const Lines atoms{"a", "b", "-", "[ab]", "[^a]", ".", "\\d", "\\w", "\\W", "\\s", "[]1-]", "\\.", "[b\\d]"};
  const Lines repeats{"", "", "", "*", "+", "?", "{2}", "{0,2}", "{1,3}", "{2,}", "{0}"};
  Random random(8);
  const std::array inputs{random_texts(random, 150, {"a", "a", "b", "1", "-", " ", ".", "\n", "]"}),
                          random_texts(random, 150, {"a", "b", "1", "é", "€"})};
  for (std::size_t round = 0; round < 300; ++round) {
    const auto links = [&] {
      std::string text;
      for (std::size_t count = below(random, 3); count > 0; --count)
        text += pick(random, atoms) + pick(random, repeats);
      return text;
    };
    std::string pattern = pick(random, {"", "", "", "^"});
    for (const char* const after : {"(", "(?:", "))", ""}) pattern += links() + after;
    pattern += pick(random, {"", "", "", "$"});
    INFO(pattern);
    REQUIRE(builtins::Regex(pattern).chain() != nullptr);
    in_both(inputs[round % 3 / 2],
            Select{{"v", call_on_text("regexp", {pattern}), call_on_text("regexp_extract", {pattern}),
                    call_on_text("regexp_extract", {pattern, 1}), call_on_text("regexp_replace", {pattern, "<>"})}});
  }
}

TEST_CASE("what is no chain of classes is left to RE2") {
  for (const std::string pattern :
       {"a|b", "(ab)+", "(a)?", "a+?", "(?i)a", "(?P<n>a)", "\\bfoo", "é", "[é]", "\\x41", "a{01}", "a{,2}", "a{64}",
        "[[:alpha:]]", "\\pL", "a^", "$a", "\\Qa\\E", "a{1000}"}) {
    INFO(pattern);
    CHECK(builtins::Regex(pattern).chain() == nullptr);
  }
  const Table input = values("STRING", {std::string(62, 'a'), std::string(63, 'a'), std::string(254, 'b') + "a"});
  CHECK(evaluate(input, "regexp(v, 'a{63}')") == "FALSE, TRUE, FALSE");
  CHECK(evaluate(input, "regexp_replace(v, 'b+|a{62}', '')") == ", a, a");
}

TEST_CASE("a part is found in a block's bytes as it is in each string") {
  Random random(9);
  for (const Lines& letters :
       {Lines{"a", "a", "b", " "}, Lines{"a", "b", " ", "é"}, Lines{"c", "c", "c", "c", "c", "c", "c", "a"}}) {
    const Table input = random_texts(random, 1500, letters);
    for (const std::string part : {"a", "aa", "aba", "a a", "é", "cccccccc", "ccccccccc", "x"}) {
      INFO(part);
      in_both(input, Select{{"v", call_on_text("starts_with", {part}), call_on_text("ends_with", {part}),
                             call_on_text("like", {"%" + part + "%"}), call_on_text("split_index", {part, 1}),
                             call_on_text("replace", {part, ""}), call_on_text("replace", {part, std::string(32, '<')}),
                             "position('" + part + "', v)", "trim(v)",
                             "CASE WHEN char_length(v) < 7 THEN replace(v, '" + part + "', 'a') END"}});
    }
    in_both(input, Lateral{"split(v)"});
  }
  CHECK(evaluate(values("STRING", {"aaa", "a", "ab", "aaaa"}), "replace(v, 'aa', '-')") == "-a, a, ab, --");
  CHECK(in_both(values("STRING", {std::string(20'000, ' ')}), Select{{"char_length(replace(v, ' ', 'ab'))"}}) ==
        Lines{"40000"});
}

TEST_CASE("a time with its digits in fixed places is written and read as any other") {
  Random random(10);
  for (const std::string pattern :
       {"yyyy-MM-dd[ HH:mm:ss[.SSS]]", "dd/MM/yyyy HH:mm", "yyyyMMddHHmmssSSSSSS", "HH:mm:ss", "yyyy'1'MM'年'"}) {
    INFO(pattern);
    Value::List times{kNull};
    for (int i = 0; i < 1200; ++i)
      times.emplace_back(static_cast<std::int64_t>(below(random, i < 1100 ? 1ULL << 56 : 1ULL << 58)) - (1LL << 55));
    in_both(values("TIMESTAMP_LTZ(6)", times), Select{{call_on_text("date_format", {pattern})}});
    Value::List texts;
    for (std::string text : in_both(values("TIMESTAMP(6)", times), Select{{call_on_text("date_format", {pattern})}})) {
      if (below(random, 2) == 0)
        text[below(random, text.size())] = pick(random, {"0", "1", "3", "6", "9", ":", "/", " "})[0];
      texts.emplace_back(below(random, 4) == 0 ? text.substr(0, below(random, text.size())) : text);
    }
    const Lines read = in_both(values("STRING", texts), Select{{call_on_text("to_timestamp", {pattern})}});
    CHECK(std::ranges::count(read, read[0]) < 800);
  }
}

TEST_CASE("numbers are read from a block of texts as from each") {
  Random random(11);
  in_both(random_texts(random, 1500, {"0", "1", "2", "7", "9", "9", "9", "5", "4", "3", "-", ":", " "}),
          Select{{"v", "TRY_CAST(v AS TINYINT)", "TRY_CAST(v AS INT)", "TRY_CAST(v AS BIGINT)"}});
}

TEST_CASE("arrays are looked into, and rows made, in any slice of a batch") {
  std::vector<Value::List> rows;
  for (std::int64_t i = 0; i < 2500; ++i) {
    Value::List items;
    for (std::int64_t k = 0; k < i % 4; ++k) items.push_back((i + k) % 11 == 0 ? kNull : Value(i + k));
    rows.push_back({i % 13 == 0 ? kNull : Value(items),
                    i % 17 == 0 ? kNull : Value(i % 7 == 0 ? (1LL << 32) + 1 : i % 5 - 1), std::to_string(i)});
  }
  const Table input = table("a ARRAY<BIGINT>, i BIGINT, s STRING", rows);
  const Select query{{"at(a, i)", "cardinality(a)", "row(i, s)", "row(a, s)", "i IN (0, 3, 4294967297, 7, 1)"}};
  const Lines whole = in_both(input, query);
  CHECK(whole[2] == Mentions{"2|2|"});
  CHECK(in_both(in_batches(input, 1100), query) == whole);
}

TEST_CASE("a ROW of input columns shares their memory") {
  const Table input = table("a BIGINT, s STRING", {{1, "x"}, {kNull, "y"}});
  Job job;
  Operator op(catalog(), job, input.schema, {Select{{"row(s, a)"}}});
  const Column row = run(op, input.batches).at(0).columns.at(0);
  CHECK(row.children.at(0).text == input.batches[0].columns[1].text);
  CHECK(row.children.at(1).values == input.batches[0].columns[0].values);
}

}  // namespace
}  // namespace lanefold::test
