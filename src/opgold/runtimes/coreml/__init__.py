"""The parts of the Core ML backend.

`package` replays a MIL program's Builder calls and saves an .mlpackage. Either `native` or `remote` gives that
to Core ML, with `plan` for placement, or `emulator` evaluates it with `kernels`, after `rule` has checked it.
"""
