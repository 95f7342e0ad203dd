#include "flink/native/java.hpp"

#include <lanefold/settings.hpp>

namespace lanefold::flink {

void check(JNIEnv* env) {
  if (env->ExceptionCheck() == JNI_TRUE) throw JavaThrew();
}

void rethrow_in_java(JNIEnv* env) noexcept {
  const auto raise = [&](std::string_view message) {
    if (env->ExceptionCheck() == JNI_TRUE) return;
    jclass type = env->FindClass("lanefold/flink/LanefoldException");
    jmethodID make = type == nullptr ? nullptr : env->GetMethodID(type, "<init>", "([B)V");
    jbyteArray text = make == nullptr ? nullptr : env->NewByteArray(static_cast<jsize>(message.size()));
    if (text == nullptr) return;
    env->SetByteArrayRegion(text, 0, static_cast<jsize>(message.size()),
                            reinterpret_cast<const jbyte*>(message.data()));
    if (jobject error = env->NewObject(type, make, text)) env->Throw(static_cast<jthrowable>(error));
  };
  try {
    throw;
  } catch (const std::bad_alloc&) {
    raise("out of native memory");
  } catch (const std::exception& error) {
    raise(error.what());
  } catch (...) {
    raise("a function threw something that is not a std::exception");
  }
}

std::string_view read_bytes(JNIEnv* env, jbyteArray array, Buffer& scratch, jint size) {
  if (size < 0) size = env->GetArrayLength(array);
  scratch.truncate(0);
  env->GetByteArrayRegion(array, 0, size, reinterpret_cast<jbyte*>(scratch.extend(static_cast<std::size_t>(size))));
  check(env);
  return view_of(scratch);
}

std::string read_text(JNIEnv* env, jbyteArray array) {
  Buffer scratch;
  return std::string(read_bytes(env, array, scratch));
}

std::vector<std::string> read_texts(JNIEnv* env, jobjectArray arrays) {
  std::vector<std::string> texts;
  for (jsize i = 0; i < env->GetArrayLength(arrays); ++i) {
    jobject array = env->GetObjectArrayElement(arrays, i);
    texts.push_back(read_text(env, static_cast<jbyteArray>(array)));
    env->DeleteLocalRef(array);
  }
  return texts;
}

Job read_job(JNIEnv* env, jobjectArray settings) {
  Job job;
  const std::vector<std::string> texts = read_texts(env, settings);
  for (std::size_t i = 0; i + 1 < texts.size(); i += 2) apply_setting(job, texts[i], texts[i + 1]);
  return job;
}

jbyteArray to_java(JNIEnv* env, std::string_view bytes) {
  if (bytes.size() > std::numeric_limits<jsize>::max() - 8) fail("a result passes Java's limit of 2 GiB for an array");
  jbyteArray array = env->NewByteArray(static_cast<jsize>(bytes.size()));
  check(env);
  env->SetByteArrayRegion(array, 0, static_cast<jsize>(bytes.size()), reinterpret_cast<const jbyte*>(bytes.data()));
  return array;
}

JavaSink::JavaSink(JNIEnv* env, jobject sink)
    : env_(env), sink_(sink), accept_(env->GetMethodID(env->GetObjectClass(sink), "accept", "([B)V")) {
  check(env);
}

void JavaSink::operator()(std::string_view bytes) const {
  jbyteArray array = to_java(env_, bytes);
  env_->CallVoidMethod(sink_, accept_, array);
  env_->DeleteLocalRef(array);
  check(env_);
}

}  // namespace lanefold::flink
