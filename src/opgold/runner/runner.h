// Runs batches of ONNX Runtime jobs where there is no Python.
//
// FOLDER/request and FOLDER/reply are each a series of records: a tag, any number of fields as " LENGTH:BYTES", and a
// newline. Numbers are decimal, and paths start from the folder.
//
//     opgold-request 1:1 1:0
//     open 6:120000 19:./libonnxruntime.so
//     end
//     run 6:120000 10:model.onnx
//     input 1:x
//     tensor 1:2 1:1 1:3 3:abc
//     end
//
// The first record gives the format, and whether to repeat the reply on standard output. Steps follow, each closed by
// `end`. A step's first field is the limit for each of its stages, in milliseconds, and its further fields are:
//
//     open LIBRARY                 Opens the runtime, with any `plugin NAME PATH`. Replies `version` and `provider`.
//     describe                     Replies `nnapi-device NAME TYPE`.
//     pin                          Keeps the process on one core.
//     misbehave exit|crash|hang    Fails on purpose, for the doctor.
//     run MODEL [PASSES SLOW]      Holds settings, then inputs. For each run it replies `outputs`, then each
//                                  `output NAME` and its value. A pass of over SLOW milliseconds is not repeated.
//     keep MODEL                   Holds the same. Loads and warms up, for `sample`.
//     sample INDEX REPEATS         Times that many inferences of a `keep`.
//
// Settings are `threads N`, `unoptimised`, `option NAME NUMBER`, `config KEY VALUE`, `verbose`,
// `provider NAME [KEY VALUE]...`, `plugin-provider` likewise, and `flagged-provider NAME FLAGS`. `assignment` and
// `profile` ask for `partition PROVIDER OPERATOR...` and `profile TEXT` in the reply. `next` begins the inputs of a
// further run. An input is `input NAME`, then a value:
//
//     tensor TYPE RANK SIZE... DATA    TYPE is the C API's. DATA is little-endian bytes, or a field for each string.
//     sequence N, map 2, absent        The next N values; keys, then values; an empty optional.
//     fed NAME                         That output of the run before.
//
// For each step the reply has `stage NAME` as each stage begins, `measure NAME VALUE` in nanoseconds or bytes,
// `log TEXT`, and last `result STATUS MESSAGE`, where the status is ok, refused, unavailable or error. A failed `run`
// spares the other steps; any other failure ends the request.
//
// An exit status does not come back from every device. So the reply's first record, `opgold-reply FORMAT ENDING`, is
// overwritten as the runner ends: with `done`; a signal's name or `timeout`, for the last stage announced; `full`, for
// the disk; or `fault`, for a malformed request or a failure of the runner's own. It stays `running` if the runner was
// killed or the runtime called exit. After a crash, FOLDER/log holds the log of that job.
#pragma once

// Carries out FOLDER/request, and writes FOLDER/reply and FOLDER/log. The reply, not the exit status, says how
// it ended. Call it once in a process: it takes over the working folder, standard output and error and the fatal
// signals, and it ends the process on a crash, a timeout or a bad request. Otherwise it returns 0.
int opgold_run(const char *folder);
