/// What every JNI entry point shares. Text crosses as UTF-8 bytes, since JNI's own strings are not quite UTF-8.
#pragma once

#include <jni.h>

#include <string>
#include <string_view>
#include <vector>

#include <lanefold/catalog.hpp>

#define LANEFOLD_JNI(result, name, ...) \
  extern "C" JNIEXPORT result JNICALL Java_lanefold_flink_Native_##name(JNIEnv* env, jclass, __VA_ARGS__)

namespace lanefold::flink {

/// Unwinds to Java, where an exception is already waiting.
struct JavaThrew {};

void check(JNIEnv* env);
/// Makes the exception being handled the one that Java gets.
void rethrow_in_java(JNIEnv* env) noexcept;

template <class Action>
auto guard(JNIEnv* env, Action action) noexcept -> decltype(action()) {
  try {
    return action();
  } catch (...) {
    rethrow_in_java(env);
    return decltype(action())();
  }
}

template <class T>
T& object_at(jlong handle) {
  if (handle == 0) fail("it is not open");
  return *reinterpret_cast<T*>(handle);  // NOLINT(performance-no-int-to-ptr)
}

template <class T>
jlong handle_of(std::unique_ptr<T> object) {
  return reinterpret_cast<jlong>(object.release());
}

/// Copies into `scratch`. A negative size is all of the array.
std::string_view read_bytes(JNIEnv* env, jbyteArray array, Buffer& scratch, jint size = -1);
std::string read_text(JNIEnv* env, jbyteArray array);
std::vector<std::string> read_texts(JNIEnv* env, jobjectArray arrays);
/// From names and values in turn.
Job read_job(JNIEnv* env, jobjectArray settings);

jbyteArray to_java(JNIEnv* env, std::string_view bytes);

/// A Native.Sink.
class JavaSink {
 public:
  JavaSink(JNIEnv* env, jobject sink);
  void operator()(std::string_view bytes) const;

 private:
  JNIEnv* env_;
  jobject sink_;
  jmethodID accept_;
};

inline std::string_view view_of(const Buffer& buffer) { return {buffer.data(), buffer.size()}; }

}  // namespace lanefold::flink
