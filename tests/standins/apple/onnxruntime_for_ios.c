// REAL_LIBRARY with a Core ML provider that takes no node. It prints its options, then a line of the log in
// https://github.com/microsoft/onnxruntime/issues/17448 and a summary like the one there.
#include <dlfcn.h>
#include <stdio.h>

#include "onnxruntime_c_api.h"

static const OrtApiBase *real_base;
static OrtApi api;

static OrtStatus *append(OrtSessionOptions *options, const char *name, const char *const *keys,
                         const char *const *values, size_t count) {
  for (size_t i = 0; i < count; i++) fprintf(stderr, "%s was given %s=%s\n", name, keys[i], values[i]);
  fputs("[V:onnxruntime:, base_op_builder.cc:122 HasSupportedInputsImpl] [Conv] Input type: [10] is not supported for "
        "now\n[I:onnxruntime:, coreml_execution_provider.cc:93 GetCapability] CoreMLExecutionProvider::GetCapability, "
        "number of partitions supported by CoreML: 0 number of nodes in the graph: 13 number of nodes supported by "
        "CoreML: 0\n",
        stderr);
  return NULL;
}

static OrtStatus *get_providers(char ***names, int *count) {
  static char *claimed[] = {"CoreMLExecutionProvider", "CPUExecutionProvider"};
  *names = claimed;
  *count = 2;
  return NULL;
}

static OrtStatus *release_providers(char **names, int count) { return NULL; }

static const OrtApi *get_api(uint32_t version) {
  api = *real_base->GetApi(version);
  api.SessionOptionsAppendExecutionProvider = append;
  api.GetAvailableProviders = get_providers;
  api.ReleaseAvailableProviders = release_providers;
  return &api;
}

#ifndef POSES_AS
// What the stand-in for the linker finds undefined, as from 1.31: https://github.com/microsoft/onnxruntime/issues/32705
const char undefined_symbols[] = "__cxa_throw sqlite3_open_v2 deflateInit2_";
#else
static const char *old_version(void) { return POSES_AS; }

OrtStatus *OrtSessionOptionsAppendExecutionProvider_CoreML(OrtSessionOptions *options, uint32_t flags) {
  fprintf(stderr, "CoreML was given the flags %#x\n", flags);
  return append(options, "CoreML", NULL, NULL, 0);
}
#endif

const OrtApiBase *OrtGetApiBase(void) {
  static OrtApiBase base;
  const OrtApiBase *(*get_base)(void) = dlsym(dlopen(REAL_LIBRARY, RTLD_NOW | RTLD_DEEPBIND), "OrtGetApiBase");
  base = *(real_base = get_base());
  base.GetApi = get_api;
#ifdef POSES_AS
  base.GetVersionString = old_version;
#endif
  return &base;
}
