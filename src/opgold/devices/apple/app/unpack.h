#pragma once

#include <stdbool.h>

// Writes a parcel's files under the working folder. A parcel is `file` records of a path and its content, in the syntax
// of the runner's request, and then `end`. On failure errno says why.
bool unpack(const char *parcel);
