#pragma once

#include <lanefold/lanefold.h>

#include <vector>

#include "data.hpp"

namespace lanefold::bench {

/// A prepared select, or a final aggregation, behind the C interface, with its input ready as Arrow arrays.
class ThroughC {
 public:
  ThroughC(const Table& input, const Query& query);
  ThroughC(const ThroughC&) = delete;
  ThroughC& operator=(const ThroughC&) = delete;
  ~ThroughC();

  /// Once only. The output is kept only if `kept` is given.
  void run(Table* kept);

 private:
  void check(lf_status status) const;

  lf_error error_{};
  lf_operator* op_ = nullptr;
  Released<ArrowSchema> output_;
  std::vector<Released<ArrowArray>> arrays_;
};

}  // namespace lanefold::bench
