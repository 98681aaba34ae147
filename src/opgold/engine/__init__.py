"""Takes a test and a target to a result: `execute` runs it, `judge` gives the verdict, `schedule` looks ahead."""
