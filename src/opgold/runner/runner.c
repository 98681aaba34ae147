// Carries out a request's steps in order. Each step ends in one `result` record.
#include "runner.h"

#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "measure.h"
#include "nnapi.h"
#include "providers.h"
#include "reply.h"
#include "request.h"
#include "session.h"
#include "values.h"
#include "watch.h"

#define PASSES_KEPT 16  // before their outputs are read, which bounds the memory of many repeats
#define WARM_UP_CALLS 10
#define WARM_UP_NANOSECONDS 100000000u  // one call of a slow model is warm-up enough

// The sessions that `keep` has loaded for `sample`.
typedef struct {
  Session *sessions;
  size_t count;
} Kept;

// The first field of every step: the milliseconds that each of its stages may take.
static uint64_t time_limit(const Record *step) { return number(step, 0, INT32_MAX); }

static void reply_measure(const char *name, uint64_t value) {
  reply_begin("measure");
  reply_text(name);
  reply_number(value);
  reply_end();
}

static void open_runtime(const Record *step, Records plugins) {
  watch_stage("start", time_limit(step));
  bool open = runtime_open(text(step, 1));
  while (open && remaining(&plugins)) {
    const Record *plugin = take(&plugins);
    if (!is(plugin, "plugin")) give_up("The request has `%s` in place of a plugin", plugin->tag);
    open = register_plugin(plugin);
  }
}

static void describe_device(const Record *step) {
  watch_stage("start", time_limit(step));
  describe_nnapi_devices();
}

static void pin(const Record *step) {
  watch_stage("start", time_limit(step));
  if (!pin_to_one_core()) fail("error", "This device refuses to pin the runner to one core.");
}

// Fails as a runtime might, for `opgold doctor`.
static void misbehave(const Record *step) {
  watch_stage("run", time_limit(step));
  if (!strcmp(text(step, 1), "exit")) _exit(7);
  if (!strcmp(text(step, 1), "crash")) raise(SIGSEGV);
  while (!strcmp(text(step, 1), "hang")) pause();
}

static bool load(Session *session, const Record *step, Records *job) {
  watch_stage("load", time_limit(step));
  uint64_t began = nanoseconds();
  if (!session_load(session, text(step, 1), job)) return false;
  reply_measure("load", nanoseconds() - began);
  return true;
}

static bool run_once(Session *session, const Record *step, Records *inputs, OrtValue *const *last, bool first) {
  watch_stage("run", time_limit(step));
  if (!session_bind(session, inputs, last)) return false;
  uint64_t began = nanoseconds();
  if (!session_run(session)) return false;
  if (!first) return true;
  reply_measure("first-run", nanoseconds() - began);
  uint64_t peak = peak_memory_bytes();
  if (peak) reply_measure("peak-memory", peak);
  watch_allow(0);  // a slow disk or cable is not the runtime's hang
  return session_describe(session);
}

// Replies with the outputs of these runs for as long as all is `well`, and releases them.
static bool reply_runs(const Session *session, OrtValue ***runs, size_t count, bool well) {
  watch_allow(0);
  for (size_t run = 0; run < count; run++) {
    if (well) reply_record("outputs", "");
    for (size_t i = 0; well && i < session->output_count; i++) {
      reply_record("output", session->output_names[i]);
      well = reply_value(runs[run][i]);
    }
    release_values(runs[run], session->output_count);
  }
  return well;
}

// Makes passes over the job's sets of inputs. Their outputs are kept, as an app may, and read after the later runs.
static void run_all(Session *session, const Record *step, Records job) {
  bool repeats = step->count > 2, well = true;
  uint64_t passes = repeats ? number(step, 2, UINT32_MAX) : 1;
  uint64_t slow = repeats ? number(step, 3, INT32_MAX) * 1000000u : 0, began = nanoseconds();
  OrtValue ***runs = allocate(PASSES_KEPT * (remaining(&job) + 1), sizeof *runs);
  size_t count = 0;
  for (uint64_t pass = 1; well && pass <= passes; pass++) {
    Records inputs = job;
    OrtValue **last = NULL;
    do {
      well = run_once(session, step, &inputs, last, pass == 1 && !last);
      runs[count++] = last = session_give_outputs(session);
    } while (well && remaining(&inputs));
    if (pass == 1 && slow && nanoseconds() - began > slow) break;
    if (pass % PASSES_KEPT == 0) {
      well = reply_runs(session, runs, count, well);
      count = 0;
    }
  }
  reply_runs(session, runs, count, well);
  free(runs);
  watch_allow(time_limit(step));
}

static void run(const Record *step, Records job) {
  Session session = {0};
  reset_peak_memory();
  if (load(&session, step, &job)) run_all(&session, step, job);
  session_free(&session);  // before the result, so that a crash here is pinned on this job
}

static void keep(Kept *kept, const Record *step, Records job) {
  Session *session = &kept->sessions[kept->count++];
  if (!load(session, step, &job)) return;
  watch_stage("time", time_limit(step));
  if (!session_bind(session, &job, NULL)) return;
  uint64_t deadline = nanoseconds() + WARM_UP_NANOSECONDS;
  for (int calls = 1; session_run(session) && calls < WARM_UP_CALLS && nanoseconds() < deadline; calls++) continue;
}

static void sample(const Kept *kept, const Record *step) {
  if (!kept->count) give_up("The request samples before it keeps a model");
  Session *session = &kept->sessions[number(step, 1, kept->count - 1)];
  uint64_t repeats = number(step, 2, UINT32_MAX);
  watch_stage("time", time_limit(step));
  uint64_t began = nanoseconds();
  for (uint64_t i = 0; i < repeats; i++)
    if (!session_run(session)) return;
  reply_measure("sample", nanoseconds() - began);
}

// Returns whether to go on. Only `run` steps are independent of those before them.
static bool take_step(Records *steps, Kept *kept) {
  const Record *step = take(steps);
  Records body = take_until(steps, "end");
  if (is(step, "open")) open_runtime(step, body);
  else if (is(step, "describe")) describe_device(step);
  else if (is(step, "pin")) pin(step);
  else if (is(step, "misbehave")) misbehave(step);
  else if (is(step, "run")) run(step, body);
  else if (is(step, "keep")) keep(kept, step, body);
  else if (is(step, "sample")) sample(kept, step);
  else give_up("The request has the unknown step `%s`", step->tag);
  watch_allow(0);
  return reply_result() || is(step, "run");
}

int opgold_run(const char *folder) {
  reply_open(folder);
  watch_signals();
  Request request = request_read("request");
  Records steps = {request.records, request.records + request.count};
  const Record *header = take(&steps);
  if (!is(header, "opgold-request") || number(header, 0, UINT32_MAX) != FORMAT_VERSION)
    give_up("The request is not in format %d", FORMAT_VERSION);
  if (number(header, 1, 1)) reply_echo();

  Kept kept = {.sessions = allocate(request.count, sizeof(Session))};
  while (remaining(&steps) && take_step(&steps, &kept)) continue;
  reply_ending("done");

  watch_allow(10000);  // every result is out; a runtime that hangs in closing must not hold the host
  for (size_t i = 0; i < kept.count; i++) session_free(&kept.sessions[i]);
  free(kept.sessions);
  runtime_close();
  request_free(&request);
  return 0;
}
