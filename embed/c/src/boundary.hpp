/// What every C entry point shares.
#pragma once

#include <lanefold/lanefold.h>

#include <cstdio>
#include <memory>
#include <new>

#include <lanefold/operator.hpp>

struct lf_catalog {
  lanefold::Catalog catalog;
};

struct lf_job {
  std::shared_ptr<lanefold::Job> job;
  std::shared_ptr<std::int64_t> now;
};

namespace lanefold::c {

template <class Action>
lf_status guard(lf_error* error, Action action) noexcept {
  const auto report = [&](lf_status status, const char* message) {
    if (error != nullptr) std::snprintf(error->message, sizeof(error->message), "%s", message);
    return status;
  };
  try {
    action();
    return LF_OK;
  } catch (const std::bad_alloc&) {
    return report(LF_OUT_OF_MEMORY, "out of memory");
  } catch (const std::exception& failure) {
    return report(LF_REFUSED, failure.what());
  } catch (...) {
    return report(LF_REFUSED, "a function threw something that is not a std::exception");
  }
}

template <class T>
T* required(T* pointer, const char* name) {
  if (pointer == nullptr) throw Error(std::string(name) + " is NULL");
  return pointer;
}

/// Releases an array that a call was given, if the call fails before it takes the array over.
class Taken {
 public:
  explicit Taken(ArrowArray* array) : array_(array) {}
  Taken(const Taken&) = delete;
  Taken& operator=(const Taken&) = delete;
  ~Taken() {
    if (array_ != nullptr && array_->release != nullptr) array_->release(array_);
  }

 private:
  ArrowArray* array_;
};

inline std::string_view view_of(const lf_bytes& bytes) {
  return bytes.size == 0
             ? ""
             : std::string_view(static_cast<const char*>(required(bytes.data, "the state's data")), bytes.size);
}

inline void send(lf_bytes_sink sink, void* user, std::string_view bytes) {
  if (required(sink, "sink")(user, {bytes.data(), bytes.size()}) != 0) throw Error("the sink asked to stop");
}

}  // namespace lanefold::c
