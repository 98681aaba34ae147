// All of the app that is not UIKit.
#include "launch.h"

#include <dirent.h>
#include <errno.h>
#include <ftw.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "runner.h"
#include "unpack.h"

#define SECONDS_TO_KEEP_FOLDERS (24 * 60 * 60)  // those that a lost connection left behind
#define ECHO_LINE_BYTES 256
#define MOST_ECHO_BYTES (1 << 20)  // the console is slow, and the reply file has it all

static int echo_source;
static FILE *console;

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place) {
  (void)status, (void)type, (void)place;
  remove(path);
  return 0;
}

static void remove_folder(const char *path) { nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS); }

static void remove_old_folders(void) {
  DIR *folder = opendir(".");
  if (!folder) return;
  struct stat status;
  // By ctime, since a copy may keep the times of a Mac whose clock differs.
  for (struct dirent *entry; (entry = readdir(folder));)
    if (entry->d_name[0] != '.' && !stat(entry->d_name, &status) &&
        time(NULL) - status.st_ctime > SECONDS_TO_KEEP_FOLDERS)
      remove_folder(entry->d_name);
  closedir(folder);
}

static void *print_as_hex(void *unused) {
  unsigned char bytes[ECHO_LINE_BYTES];
  size_t total = 0;
  for (ssize_t size; (size = read(echo_source, bytes, sizeof bytes)) > 0; total += (size_t)size) {
    if (total >= MOST_ECHO_BYTES) continue;
    fputs("opgold-echo:", console);
    for (ssize_t i = 0; i < size; i++) fprintf(console, "%02x", bytes[i]);
    fputc('\n', console);
    fflush(console);
  }
  return unused;
}

// The runner repeats its reply on standard output, so that finished results outlive a pulled cable. devicectl's
// console carries lines of text, not bytes.
static int encode_output(void) {
  int ends[2];
  pthread_t thread;
  signal(SIGPIPE, SIG_IGN);
  if (!(console = fdopen(dup(STDOUT_FILENO), "w")) || pipe(ends)) return -1;
  echo_source = ends[0];
  return dup2(ends[1], STDOUT_FILENO) < 0 || pthread_create(&thread, NULL, print_as_hex, NULL) ? -1 : 0;
}

static bool touch(const char *path) {
  FILE *file = fopen(path, "w");
  return file && !fclose(file);
}

// A folder that devicectl makes belongs to root. So a batch comes as one file, and the app makes its folder.
static bool enter_batch(const char *name, const char *sign_of_life) {
  char parcel[PATH_MAX];
  snprintf(parcel, sizeof parcel, "../%s.parcel", name);
  if ((mkdir(name, 0755) && errno != EEXIST) || chdir(name) || !touch(sign_of_life)) return false;
  if (access(parcel, F_OK) && !access("request", F_OK)) return true;  // an earlier launch unpacked it
  if (!unpack(parcel)) return false;
  remove(parcel);
  return true;
}

int opgold_launch(int argc, char **argv) {
  const char *home = getenv("HOME");
  if (!home || chdir(home) || chdir("Documents") || encode_output()) {
    perror("opgold: Cannot set the app up");
    return 2;
  }
  for (int i = 3; i < argc; i++) remove_folder(argv[i]);
  remove_old_folders();
  if (argc < 3 || !strcmp(argv[1], "none")) return 0;
  if (!enter_batch(argv[1], argv[2])) {
    perror("opgold: Cannot unpack the jobs");
    return 2;
  }
  return opgold_run(".");
}
