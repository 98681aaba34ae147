#include "unpack.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

static bool damaged(void) {
  errno = EBADMSG;
  return false;
}

static bool read_length(FILE *parcel, size_t *length) {
  return fscanf(parcel, "%zu", length) == 1 && fgetc(parcel) == ':';
}

static FILE *create(char *path) {
  for (char *slash = path; (slash = strchr(slash, '/')); *slash++ = '/') {
    *slash = '\0';
    if (mkdir(path, 0755) && errno != EEXIST) return NULL;
  }
  return fopen(path, "wb");
}

// In pieces, since iOS would count a whole model against the app's memory.
static bool copy(FILE *parcel, size_t size, FILE *file) {
  static char piece[1 << 16];
  for (size_t count; size; size -= count) {
    if (!(count = fread(piece, 1, size < sizeof piece ? size : sizeof piece, parcel))) return damaged();
    if (fwrite(piece, 1, count, file) != count) return false;
  }
  return true;
}

static bool unpack_file(FILE *parcel) {
  char path[PATH_MAX] = {0};
  size_t length, size;
  if (!read_length(parcel, &length) || length >= sizeof path || fread(path, 1, length, parcel) != length ||
      !read_length(parcel, &size))
    return damaged();
  FILE *file = create(path);
  if (!file) return false;
  bool copied = copy(parcel, size, file);
  return !fclose(file) && copied;
}

bool unpack(const char *path) {
  FILE *parcel = fopen(path, "rb");
  if (!parcel) return false;
  char tag[8] = "";
  bool whole = true;
  while (whole && fscanf(parcel, "%7s", tag) == 1 && !strcmp(tag, "file")) whole = unpack_file(parcel);
  whole = whole && (!strcmp(tag, "end") || damaged());
  int cause = errno;
  fclose(parcel);
  errno = cause;
  return whole;
}
