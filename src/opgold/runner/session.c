#include "session.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "providers.h"
#include "reply.h"
#include "values.h"

// An attribute of the Python API's SessionOptions, and its value as a number.
static bool apply_option(OrtSessionOptions *options, const char *name, int value) {
  if (!strcmp(name, "enable_cpu_mem_arena"))
    return accepted(value ? ort->EnableCpuMemArena(options) : ort->DisableCpuMemArena(options));
  if (!strcmp(name, "enable_mem_pattern"))
    return accepted(value ? ort->EnableMemPattern(options) : ort->DisableMemPattern(options));
  if (!strcmp(name, "execution_mode")) return accepted(ort->SetSessionExecutionMode(options, (ExecutionMode)value));
  if (!strcmp(name, "graph_optimization_level"))
    return accepted(ort->SetSessionGraphOptimizationLevel(options, (GraphOptimizationLevel)value));
  if (strcmp(name, "inter_op_num_threads")) give_up("The request has the unknown option `%s`", name);
  return accepted(ort->SetInterOpNumThreads(options, value));
}

static bool apply_setting(Session *session, OrtSessionOptions *options, const Record *record) {
  if (is(record, "threads")) return accepted(ort->SetIntraOpNumThreads(options, (int)number(record, 0, 1024)));
  if (is(record, "unoptimised")) return worked(ort->SetSessionGraphOptimizationLevel(options, ORT_DISABLE_ALL));
  if (is(record, "option")) return apply_option(options, text(record, 0), (int)number(record, 1, 1024));
  if (is(record, "config")) return accepted(ort->AddSessionConfigEntry(options, text(record, 0), text(record, 1)));
  if (is(record, "provider")) return add_provider(options, record);
  if (is(record, "flagged-provider")) return add_flagged_provider(options, record);
  if (is(record, "plugin-provider")) return add_plugin_provider(options, record);
  if (is(record, "verbose"))  // some providers give their reasons to the environment's logger, not the session's
    return worked(ort->SetSessionLogSeverityLevel(options, ORT_LOGGING_LEVEL_VERBOSE)) &&
           worked(ort->UpdateEnvWithCustomLogLevel(ort_env, ORT_LOGGING_LEVEL_VERBOSE));
  if (is(record, "profile")) {
    session->wants_profile = true;
    return worked(ort->EnableProfiling(options, "profile"));
  }
  if (!is(record, "assignment")) give_up("The request has the unknown setting `%s`", record->tag);
  session->wants_assignment = true;
  return true;
}

static bool name_outputs(Session *session) {
  size_t count;
  if (!worked(ort->SessionGetOutputCount(session->model, &count))) return false;
  session->output_names = allocate(count, sizeof *session->output_names);
  session->outputs = allocate(count, sizeof *session->outputs);
  for (size_t i = 0; i < count; session->output_count = ++i)
    if (!worked(ort->SessionGetOutputName(session->model, i, ort_allocator, &session->output_names[i]))) return false;
  return true;
}

bool session_load(Session *session, const char *path, Records *job) {
  OrtSessionOptions *options;
  if (!ort_env) give_up("The request has a job before it opens the runtime");
  if (!worked(ort->CreateSessionOptions(&options))) return false;
  bool loaded = true;
  while (loaded && remaining(job) && !is(job->next, "input") && !is(job->next, "next"))
    loaded = apply_setting(session, options, take(job));
  loaded = loaded && accepted(ort->CreateSession(ort_env, path, options, &session->model));
  ort->ReleaseSessionOptions(options);
  // Inference is quiet again, or its timing would be that of the log.
  return worked(ort->UpdateEnvWithCustomLogLevel(ort_env, ORT_LOGGING_LEVEL_WARNING)) && loaded &&
         worked(ort->CreateRunOptions(&session->run_options)) &&
         worked(ort->RunOptionsSetRunLogSeverityLevel(session->run_options, ORT_LOGGING_LEVEL_WARNING)) &&
         name_outputs(session);
}

static void unbind(Session *session) {
  release_values(session->own_inputs, session->input_count);
  free(session->inputs);
  free(session->input_names);
  session->input_count = 0;
}

static OrtValue *fed_back(const Session *session, const char *output, OrtValue *const *last) {
  for (size_t i = 0; last && i < session->output_count; i++)
    if (!strcmp(session->output_names[i], output)) return last[i];
  give_up("The request feeds back `%s`, which no run has given", output);
}

bool session_bind(Session *session, Records *job, OrtValue *const *last) {
  unbind(session);
  session->own_inputs = allocate(remaining(job), sizeof *session->own_inputs);
  session->input_names = allocate(remaining(job), sizeof *session->input_names);
  session->inputs = allocate(remaining(job), sizeof *session->inputs);
  for (size_t i = 0; remaining(job); session->input_count = ++i) {
    const Record *record = take(job);
    if (is(record, "next")) break;
    if (!is(record, "input")) give_up("The request has `%s` in place of an input", record->tag);
    session->input_names[i] = text(record, 0);
    if (remaining(job) && is(job->next, "fed")) session->inputs[i] = fed_back(session, text(take(job), 0), last);
    else if (!(session->inputs[i] = session->own_inputs[i] = take_value(job))) return false;
  }
  return true;
}

bool session_run(Session *session) {
  for (size_t i = 0; i < session->output_count; i++) {
    if (session->outputs[i]) ort->ReleaseValue(session->outputs[i]);
    session->outputs[i] = NULL;
  }
  return accepted(ort->Run(session->model, session->run_options, session->input_names,
                           (const OrtValue *const *)session->inputs, session->input_count,
                           (const char *const *)session->output_names, session->output_count, session->outputs));
}

OrtValue **session_give_outputs(Session *session) {
  OrtValue **given = session->outputs;
  session->outputs = allocate(session->output_count, sizeof *session->outputs);
  return given;
}

static bool describe_profile(OrtSession *model) {
  char *path;
  if (!worked(ort->SessionEndProfiling(model, ort_allocator, &path))) return false;
  int file = open(path, O_RDONLY);
  if (file >= 0) {
    reply_file_as("profile", file);
    close(file);
    unlink(path);
  }
  ort_allocator->Free(ort_allocator, path);
  return file >= 0 || fail("error", "The runtime wrote no profile");
}

bool session_describe(const Session *session) {
  return (!session->wants_assignment || describe_assignment(session->model)) &&
         (!session->wants_profile || describe_profile(session->model));
}

void session_free(Session *session) {
  unbind(session);
  release_values(session->outputs, session->output_count);
  for (size_t i = 0; i < session->output_count; i++) ort_allocator->Free(ort_allocator, session->output_names[i]);
  free(session->output_names);
  if (session->run_options) ort->ReleaseRunOptions(session->run_options);
  if (session->model) ort->ReleaseSession(session->model);
}
