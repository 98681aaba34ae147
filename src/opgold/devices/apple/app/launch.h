#pragma once

// One launch of the app. Arguments: the name of a batch or `none`, the file to make in its folder as a sign of life,
// then anything in ~/Documents to remove. Returns the exit status.
int opgold_launch(int argc, char **argv);
