// One model, loaded with its settings and bound to its inputs.
#pragma once

#include "request.h"
#include "runtime.h"

typedef struct {
  OrtSession *model;
  OrtRunOptions *run_options;
  bool wants_assignment, wants_profile;
  size_t input_count, output_count;
  const char **input_names;
  char **output_names;
  OrtValue **inputs, **outputs;
  OrtValue **own_inputs;  // those that are not the outputs of an earlier run
} Session;

// Takes the settings from the front of a job's records.
bool session_load(Session *session, const char *path, Records *job);
// Takes one run's inputs, up to and with any `next`. `last` has the outputs that may be fed back, or is NULL.
bool session_bind(Session *session, Records *job, OrtValue *const *last);
bool session_run(Session *session);
// The last run's outputs, which the caller must release.
OrtValue **session_give_outputs(Session *session);
// Replies with the assignment of nodes and the profile, if they were asked for.
bool session_describe(const Session *session);
// Also for one that is only partly loaded.
void session_free(Session *session);
